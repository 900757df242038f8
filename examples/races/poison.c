/* Watches a read's target for a change, in place of its completion. Until then, the target may hold anything. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  post(side, qp, (struct request){.opcode = IBV_WR_RDMA_READ, .local = COPY, .remote = DATA});
  if (fixed) await_completion(side, side->send_cq);
  await_change(side, COPY);
  expect(side->words[COPY] == NEW, "the target held a value that the peer never had");
  if (!fixed) await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  side->words[DATA] = NEW;
  connect_rc(side);
}
