/* Writes what an earlier read is to bring, with no fence between the two. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  post(side, qp, (struct request){.opcode = IBV_WR_RDMA_READ, .local = COPY, .remote = DATA});
  struct request write = write_of(COPY);
  if (fixed) write.flags = IBV_SEND_FENCE;
  post(side, qp, write);
  for (int request = 0; request < 2; request++) await_completion(side, side->send_cq);
  meet(side);
}

static void receiver(struct side* side) {
  side->words[DATA] = NEW;
  connect_rc(side);
  meet(side);
  expect(side->words[COPY] == NEW, "the write left before the read was back");
}
