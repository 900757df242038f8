/* Two orders that verbs does not promise, and that the default schedule keeps because programs count on them. */
#include <sched.h>

#include "../../../../examples/races/sides.h"

enum { ROUNDS = 2000 };

/* Unlike await_completion it does not nap, so that the two completions are as close together as they can be. */
static void spin_for(struct ibv_cq* cq) {
  struct ibv_wc completion;
  for (const time_t since = time(NULL); ibv_poll_cq(cq, 1, &completion) == 0; sched_yield()) {
    expect(time(NULL) < since + TIMEOUT_SECONDS, "nothing came");
  }
}

static const struct request message = {.opcode = IBV_WR_SEND, .local = DATA, .flags = IBV_SEND_INLINE};

static void sender(struct side* side) {
  struct ibv_qp* qps[] = {connect_rc(side), connect_rc(side)};
  for (int round = 0; round < ROUNDS; round++) {
    struct ibv_wc completion;
    post_receive(side, qps[0], MESSAGE);
    meet(side);
    post(side, qps[0], message);
    spin_for(side->receive_cq);
    expect(ibv_poll_cq(side->send_cq, 1, &completion) == 1, "a reply completed before the send that it answers");
  }
  for (int round = 0; round < ROUNDS; round++) {
    for (int turn = 0; turn < 2; turn++) {
      side->words[MESSAGE + turn] = turn;
      post(side, qps[(round + turn) % 2],
           (struct request){.opcode = IBV_WR_RDMA_WRITE, .local = MESSAGE + turn, .remote = FLAG});
    }
    for (int turn = 0; turn < 2; turn++) spin_for(side->send_cq);
    meet(side);
    meet(side);
  }
}

static void receiver(struct side* side) {
  struct ibv_qp* qps[] = {connect_rc(side), connect_rc(side)};
  for (int round = 0; round < ROUNDS; round++) {
    post_receive(side, qps[0], MESSAGE);
    meet(side);
    spin_for(side->receive_cq);
    post(side, qps[0], message);
    spin_for(side->send_cq);
  }
  for (int round = 0; round < ROUNDS; round++) {
    meet(side);
    expect(side->words[FLAG] == 1, "two queue pairs were not served in the order rung");
    meet(side);
  }
}
