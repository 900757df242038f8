/* Takes the peer's reply as credit for another send. Room in the send queue comes back only with a send's completion.
 */
#include "sides.h"

enum { ROUNDS = DEPTH + 1 };

static const struct request message = {.opcode = IBV_WR_SEND, .local = DATA, .flags = IBV_SEND_INLINE};

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  int outstanding = 0;
  for (int round = 0; round < ROUNDS; round++) {
    struct ibv_wc completions[DEPTH];
    outstanding -= ibv_poll_cq(side->send_cq, DEPTH, completions);
    if (fixed && outstanding == DEPTH) {
      await_completion(side, side->send_cq);
      outstanding--;
    }
    post_receive(side, qp, MESSAGE);
    post(side, qp, message);
    outstanding++;
    await_completion(side, side->receive_cq);
  }
  while (outstanding-- > 0) await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  for (int round = 0; round < ROUNDS; round++) {
    post_receive(side, qp, MESSAGE);
    await_completion(side, side->receive_cq);
    if (round >= DEPTH) await_completion(side, side->send_cq);
    post(side, qp, message);
  }
  for (int reply = 0; reply < DEPTH; reply++) await_completion(side, side->send_cq);
}
