/* For the programs that write a send ring themselves. */
#pragma once

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "sides.h"

/* An RDMA write of one inline word. */
struct write_wqe {
  struct mlx5_wqe_ctrl_seg control;
  struct mlx5_wqe_raddr_seg remote;
  struct mlx5_wqe_inl_data_seg header;
  uint64_t word;
} __attribute__((packed, aligned(4)));

struct ring {
  struct side* side;
  uint32_t qpn;
  struct mlx5dv_qp qp;
  struct mlx5dv_cq cq;
  uint32_t produced, consumed;
};

static inline struct ring take_over(struct side* side, struct ibv_qp* qp) {
  struct ring ring = {.side = side, .qpn = qp->qp_num};
  struct mlx5dv_obj objects = {.qp = {qp, &ring.qp}, .cq = {side->send_cq, &ring.cq}};
  expect(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0, "mlx5dv_init_obj failed");
  return ring;
}

/* Fills the next slot with all but the word to be written. */
static inline volatile struct write_wqe* begin_write(struct ring* ring, enum word target) {
  struct write_wqe* wqe = (void*)((char*)ring->qp.sq.buf + ring->produced % ring->qp.sq.wqe_cnt * MLX5_SEND_WQE_BB);
  wqe->control = (struct mlx5_wqe_ctrl_seg){.opmod_idx_opcode = htobe32(ring->produced++ << 8 | MLX5_OPCODE_RDMA_WRITE),
                                            .qpn_ds = htobe32(ring->qpn << 8 | 3),
                                            .fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE};
  wqe->remote = (struct mlx5_wqe_raddr_seg){.raddr = htobe64(remote_address(ring->side, target)),
                                            .rkey = htobe32(ring->side->peer.rkey)};
  wqe->header.byte_count = htobe32(MLX5_INLINE_SEG | sizeof wqe->word);
  return wqe;
}

static inline void ring_doorbell(struct ring* ring, volatile struct write_wqe* wqe) {
  uint64_t start;
  memcpy(&start, (void*)wqe, sizeof start);
  __sync_synchronize();
  ring->qp.dbrec[MLX5_SND_DBR] = htobe32(ring->produced);
  __sync_synchronize();
  *(volatile uint64_t*)ring->qp.bf.reg = start;
}

/* These programs never fill the CQ's first lap. */
static inline void await_cqe(struct ring* ring) {
  const volatile struct mlx5_cqe64* cqe = (struct mlx5_cqe64*)ring->cq.buf + ring->consumed;
  for (const time_t since = time(NULL); cqe->op_own >> 4 == MLX5_CQE_INVALID;) nap(ring->side, since);
  expect(cqe->op_own >> 4 == MLX5_CQE_REQ, "a write failed");
  ring->cq.dbrec[0] = htobe32(++ring->consumed);
}
