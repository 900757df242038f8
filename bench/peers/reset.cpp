// The least that any fuzzer does for a failing case: post a raw WQE, poll its error, and reset the queue pair.
#include "peer.h"

namespace {

constexpr int kRounds = 2048;
constexpr uint32_t kLength = 64;

void failOnce(const peer::Loopback& loop) {
  struct {
    mlx5_wqe_ctrl_seg control;
    mlx5_wqe_raddr_seg remote;
    mlx5_wqe_data_seg data;
  } wqe{};
  mlx5dv_set_ctrl_seg(&wqe.control, 0, MLX5_OPCODE_RDMA_WRITE, 0, loop.qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE, 3, 0, 0);
  wqe.remote = {htobe64(peer::addressOf(loop.target)), htobe32(loop.target->rkey), 0};
  mlx5dv_set_data_seg(&wqe.data, kLength, loop.source->lkey + 1, peer::addressOf(loop.source));
  ibv_wr_start(loop.extended);
  mlx5dv_wr_raw_wqe(loop.mlx5, &wqe);
  peer::must(ibv_wr_complete(loop.extended) == 0, "ibv_wr_complete");
  wqekit_nic_step(0);
  ibv_poll_cq_attr attributes{};
  peer::must(ibv_start_poll(loop.cq, &attributes) == 0 && loop.cq->status == IBV_WC_LOC_PROT_ERR, "polling the error");
  ibv_end_poll(loop.cq);
  loop.reset();
}

}  // namespace

int main() {
  const peer::Loopback loop(peer::openSteppedDevice(), {8, 8, 1, 1, 0}, kLength);
  const auto sample = [&loop] {
    const uint64_t start = peer::now();
    for (int round = 0; round < kRounds; round++) failOnce(loop);
    return static_cast<double>(peer::now() - start) / kRounds;
  };
  return peer::serve({{"reset", sample}});
}
