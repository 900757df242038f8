/* Takes SRD messages to arrive as they were sent, in place of reading their numbers. It needs `--device efa`. */
#include <infiniband/efadv.h>

#include "sides.h"

enum { QKEY = 0x1234, PIECES = 4 };

static struct ibv_qp* create_srd(struct side* side) {
  struct ibv_qp_init_attr_ex wanted = {.send_cq = side->send_cq,
                                       .recv_cq = side->receive_cq,
                                       .qp_type = IBV_QPT_DRIVER,
                                       .cap = {PIECES, PIECES, 1, 1, 8},
                                       .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                                       .pd = side->pd,
                                       .send_ops_flags = IBV_QP_EX_WITH_SEND};
  struct efadv_qp_init_attr srd = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
  struct ibv_qp* qp = efadv_create_qp_ex(side->context, &wanted, &srd, sizeof srd);
  const struct ibv_qp_attr attr = {.port_num = PORT, .qkey = QKEY};
  modify(qp, IBV_QPS_INIT, attr, INIT_MASK | IBV_QP_QKEY);
  modify(qp, IBV_QPS_RTR, attr, 0);
  modify(qp, IBV_QPS_RTS, attr, IBV_QP_SQ_PSN);
  return qp;
}

static union ibv_gid exchange_gids(struct side* side) {
  union ibv_gid gid;
  expect(ibv_query_gid(side->context, PORT, 0, &gid) == 0, "ibv_query_gid failed");
  exchange(side, &gid, &gid, sizeof gid);
  return gid;
}

static void sender(struct side* side) {
  struct ibv_qp_ex* qp = ibv_qp_to_qp_ex(create_srd(side));
  struct ibv_ah_attr path = {.grh.dgid = exchange_gids(side), .is_global = 1, .port_num = PORT};
  struct ibv_ah* ah = ibv_create_ah(side->pd, &path);
  const uint32_t qpn = exchange_number(side, 0);
  ibv_wr_start(qp);
  for (uint64_t number = 0; number < PIECES; number++) {
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_send(qp);
    ibv_wr_set_inline_data(qp, &number, sizeof number);
    ibv_wr_set_ud_addr(qp, ah, qpn, QKEY);
  }
  expect(ibv_wr_complete(qp) == 0, "cannot post");
  for (int number = 0; number < PIECES; number++) await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  struct ibv_qp* qp = create_srd(side);
  for (int slot = 0; slot < PIECES; slot++) post_receive(side, qp, MESSAGE + slot);
  exchange_gids(side);
  exchange_number(side, qp->qp_num);
  uint64_t assembled[PIECES] = {0};
  for (int slot = 0; slot < PIECES; slot++) {
    await_completion(side, side->receive_cq);
    const uint64_t number = side->words[MESSAGE + slot];
    assembled[fixed ? number % PIECES : (uint64_t)slot] = number;
  }
  for (uint64_t number = 0; number < PIECES; number++)
    expect(assembled[number] == number, "the pieces are out of order");
}
