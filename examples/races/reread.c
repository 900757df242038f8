/* Deregisters a request's buffer when the reply comes. If the acknowledgement was lost, the card sends it again. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  struct ibv_mr* request = register_words(side, 0);
  post_receive(side, qp, MESSAGE);
  post(side, qp, (struct request){.opcode = IBV_WR_SEND, .local = DATA, .lkey = request->lkey});
  await_completion(side, side->receive_cq);
  if (fixed) await_completion(side, side->send_cq);
  ibv_dereg_mr(request);
  if (!fixed) await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  post_receive(side, qp, MESSAGE);
  await_completion(side, side->receive_cq);
  post(side, qp, (struct request){.opcode = IBV_WR_SEND, .local = DATA, .flags = IBV_SEND_INLINE});
  await_completion(side, side->send_cq);
}
