/* Sends data on one stream of a DC initiator, and the flag that announces it on another. */
#include <infiniband/mlx5dv.h>

#include "sides.h"

enum { DC_KEY = 0x1234 };

static struct ibv_qp* create_dc(struct side* side, struct ibv_qp_init_attr_ex wanted, struct mlx5dv_qp_init_attr dc) {
  wanted.qp_type = IBV_QPT_DRIVER;
  wanted.send_cq = side->send_cq;
  wanted.recv_cq = side->receive_cq;
  wanted.pd = side->pd;
  wanted.comp_mask |= IBV_QP_INIT_ATTR_PD;
  dc.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_DC;
  return mlx5dv_create_qp(side->context, &wanted, &dc);
}

static void sender(struct side* side) {
  const struct ibv_qp_init_attr_ex wanted = {.cap = {.max_send_wr = DEPTH, .max_send_sge = 1},
                                             .comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                                             .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE};
  const struct mlx5dv_qp_init_attr dc = {
      .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DCI_STREAMS,
      .dc_init_attr = {.dc_type = MLX5DV_DCTYPE_DCI, .dci_streams = {.log_num_concurent = 1}}};
  struct ibv_qp* initiator = create_dc(side, wanted, dc);
  struct ibv_qp_attr attr = path_to_peer(side);
  modify(initiator, IBV_QPS_INIT, attr, INIT_MASK);
  modify(initiator, IBV_QPS_RTR, attr, RTR_MASK);
  modify(initiator, IBV_QPS_RTS, attr, RTS_MASK);
  struct ibv_ah* ah = ibv_create_ah(side->pd, &attr.ah_attr);
  const uint32_t target = exchange_number(side, 0);

  struct ibv_qp_ex* qp = ibv_qp_to_qp_ex(initiator);
  side->words[DATA] = side->words[FLAG] = NEW;
  ibv_wr_start(qp);
  for (enum word word = DATA; word <= FLAG; word++) {
    const uint16_t stream = word == FLAG && !fixed;
    qp->wr_flags = word == FLAG ? IBV_SEND_SIGNALED : 0;
    ibv_wr_rdma_write(qp, side->peer.rkey, remote_address(side, word));
    mlx5dv_wr_set_dc_addr_stream(mlx5dv_qp_ex_from_ibv_qp_ex(qp), ah, target, DC_KEY, stream);
    ibv_wr_set_sge(qp, side->mr->lkey, (uintptr_t)&side->words[word], sizeof(uint64_t));
  }
  expect(ibv_wr_complete(qp) == 0, "cannot post");
  await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  struct ibv_srq_init_attr shared = {.attr = {.max_wr = DEPTH, .max_sge = 1}};
  struct ibv_qp* target =
      create_dc(side, (struct ibv_qp_init_attr_ex){.srq = ibv_create_srq(side->pd, &shared)},
                (struct mlx5dv_qp_init_attr){.dc_init_attr = {.dc_type = MLX5DV_DCTYPE_DCT, .dct_access_key = DC_KEY}});
  modify(target, IBV_QPS_INIT, path_to_peer(side), INIT_MASK | IBV_QP_ACCESS_FLAGS);
  modify(target, IBV_QPS_RTR, path_to_peer(side), RTR_MASK | IBV_QP_MIN_RNR_TIMER);
  exchange_number(side, target->qp_num);
  await_change(side, FLAG);
  expect(side->words[DATA] == NEW, "the flag came before the data");
}
