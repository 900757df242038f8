// An end that writes and reads its rings itself, whether libibverbs or firmware commands made them.
#include <endian.h>

#include "../../../../examples/gpu-initiated/host.h"
#include "rig.h"

namespace {

devx::Host* host;
devx::Object firmware_qp;

uint8_t OpcodeOf(ibv_wr_opcode opcode) {
  if (opcode == IBV_WR_SEND) return MLX5_OPCODE_SEND;
  if (opcode == IBV_WR_RDMA_READ) return MLX5_OPCODE_RDMA_READ;
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) return MLX5_OPCODE_ATOMIC_FA;
  return opcode == IBV_WR_RDMA_WRITE ? MLX5_OPCODE_RDMA_WRITE : MLX5_OPCODE_RDMA_WRITE_IMM;
}

}  // namespace

void End::CreateWithDevx() {
  constexpr uint32_t kLogBlocks = 4;
  const uint32_t log_entries = Has("small") ? 5 : 8;
  host = new devx::Host(1, kBufferBytes);
  pd = host->pd;
  const devx::Place cq_place = host->Allocate(sizeof(mlx5_cqe64) << log_entries);
  const devx::Place qp_place = host->Allocate(MLX5_SEND_WQE_BB << kLogBlocks);
  completions.buf = std::memset(host->memory + cq_place.ring, 0xff, sizeof(mlx5_cqe64) << log_entries);
  completions.cqe_cnt = 1 << log_entries;
  completions.dbrec = reinterpret_cast<uint32_t*>(host->memory + cq_place.record);
  rings.sq = {host->memory + qp_place.ring, 1 << kLogBlocks, MLX5_SEND_WQE_BB};
  rings.dbrec = reinterpret_cast<uint32_t*>(host->memory + qp_place.record);
  rings.bf.reg = host->uar->reg_addr;
  const uint32_t cqn = host->Create(devx::CreateCq(cq_place, log_entries, host->uar->page_id, host->eqn)).number;
  firmware_qp = host->Create(devx::CreateQp(devx::kRc, qp_place, kLogBlocks, host->uar->page_id, host->pdn, cqn));
  details.qpn = firmware_qp.number;
}

void End::ConnectWithDevx(const Settings& settings) const {
  using namespace devx;
  constexpr Field kSendPsn{qp::kContext + 0x3c8, 24}, kReceivePsn{qp::kContext + 0x4a8, 24};
  mlx5_wqe_av route{};
  route.rlid = htobe16(peer.lid);
  Command steps[] = {
      ResetToInit(details.qpn, 1),
      InitToRtr(details.qpn, peer.qpn, route, false).Set(qp::kMtu, settings.mtu).Set(kReceivePsn, settings.rq_psn),
      RtrToRts(details.qpn).Set(kSendPsn, settings.sq_psn)};
  for (int state = IBV_QPS_INIT; state <= settings.state; ++state) {
    CHECK(steps[state - IBV_QPS_INIT].Modify(firmware_qp.handle) == 0);
  }
}

std::optional<bool> End::PollRingOnce() {
  auto* cqe = static_cast<mlx5_cqe64*>(completions.buf) + consumer % completions.cqe_cnt;
  const uint8_t op_own = __atomic_load_n(&cqe->op_own, __ATOMIC_ACQUIRE);
  if (op_own >> 4 == MLX5_CQE_INVALID || (op_own & 1) != consumer / completions.cqe_cnt % 2) return std::nullopt;
  completions.dbrec[0] = htobe32(++consumer);
  return op_own >> 4 == MLX5_CQE_REQ;
}

uint8_t* End::Slot(uint32_t counter) const {
  return static_cast<uint8_t*>(rings.sq.buf) + counter % rings.sq.wqe_cnt * MLX5_SEND_WQE_BB;
}

void End::Write(const Request& request, uint32_t counter) const {
  uint8_t* next = Slot(counter) + sizeof(mlx5_wqe_ctrl_seg);
  const auto append = [&next](const auto& segment) {
    std::memcpy(next, &segment, sizeof segment);
    next += sizeof segment;
  };
  if (request.opcode != IBV_WR_SEND) {
    append(mlx5_wqe_raddr_seg{htobe64(peer.address + request.remote),
                              htobe32(request.rkey != 0 ? request.rkey : peer.rkey), 0});
  }
  if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) append(mlx5_wqe_atomic_seg{htobe64(1), 0});
  append(mlx5_wqe_data_seg{htobe32(request.length), htobe32(request.lkey != 0 ? request.lkey : details.rkey),
                           htobe64(details.address + request.local)});
  const uint8_t flags = (request.flags & IBV_SEND_SIGNALED ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
                        (request.flags & IBV_SEND_FENCE ? MLX5_WQE_CTRL_FENCE : 0);
  mlx5dv_set_ctrl_seg(reinterpret_cast<mlx5_wqe_ctrl_seg*>(Slot(counter)), counter, OpcodeOf(request.opcode), 0,
                      details.qpn, flags, (next - Slot(counter)) / 16, 0, 0);
}

void End::Record(uint32_t counter) const {
  __atomic_store_n(&rings.dbrec[MLX5_SND_DBR], htobe32(counter & 0xffff), __ATOMIC_SEQ_CST);
}

void End::Ring(uint32_t counter, uint32_t qpn) const {
  const uint64_t words = uint64_t{((counter - 1) & 0xffff) << 8} << 32 | (qpn != 0 ? qpn : details.qpn) << 8 | 3;
  __sync_synchronize();
  *static_cast<volatile uint64_t*>(rings.bf.reg) = htobe64(words);
  __sync_synchronize();
}
