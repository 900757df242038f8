/* Enters a barrier that goes past the card, as MPI's may, with a write posted and not completed. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  side->words[DATA] = NEW;
  post(side, qp,
       (struct request){.opcode = IBV_WR_RDMA_WRITE, .local = DATA, .remote = DATA, .flags = IBV_SEND_INLINE});
  if (fixed) await_completion(side, side->send_cq);
  meet(side);
  if (!fixed) await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  connect_rc(side);
  meet(side);
  expect(side->words[DATA] == NEW, "the barrier came before the data");
}
