// The ways in which the libraries that make their own queues ring and poll, with the device running by itself.
// Each sends many laps of its ring, and writes a source again as soon as its own way of polling allows.
#include <string>

#include "../../../examples/gpu-initiated/device.h"
#include "../../nic/programs/devx/rig.h"

namespace {

using namespace devx;

constexpr uint32_t kRingBlocks = 1 << kLogEntries;
constexpr uint32_t kBatch = 4;
constexpr uint32_t kMessages = 10 * kRingBlocks;
// MLX5DV_UAR_ALLOC_TYPE_NC_DEDICATED, which rdma-core 44 lacks.
constexpr uint32_t kDedicatedUar = 1u << 31;

enum class Polling {
  // Of the first slot, with no look at the owner bit.
  kCounter,
  // CQE n answers WQE n, and the CQ's record is never written.
  kOwnerBit,
  // The same, but each CQE is taken in turn, and the record says so.
  kConsuming,
};

struct Client {
  uint32_t uar;
  Rig::Changes cq;
  // Steps for Qp::Announce.
  std::string ringing;
  Polling polling;
  // How many WQEs are written before one doorbell.
  uint32_t batch = kBatch;
  // How many may be in flight. Unless the CQ is collapsed, it has as many entries.
  uint32_t window = kRingBlocks;
};

uint32_t LastWordOf(const mlx5_cqe64& cqe) {
  return be32toh(__atomic_load_n(reinterpret_cast<const uint32_t*>(&cqe + 1) - 1, __ATOMIC_ACQUIRE));
}

class Poller {
 public:
  Poller(const Cq& cq, const Client& client) : cq_(cq), polling_(client.polling), entries_(client.window) {}

  // Returns once the first `count` WQEs are complete.
  void AwaitFirst(uint32_t count) {
    if (polling_ == Polling::kCounter) {
      return Await("the counter",
                   [&] { return static_cast<uint16_t>((LastWordOf(cq_.entries[0]) >> 16) + 1) >= count; });
    }
    if (polling_ == Polling::kOwnerBit) return AwaitEntry(count - 1);
    while (consumed_ < count) {
      AwaitEntry(consumed_);
      __atomic_store_n(cq_.record, htobe32(++consumed_), __ATOMIC_RELEASE);
    }
  }

 private:
  void AwaitEntry(uint32_t index) const {
    const uint32_t expected = MLX5_CQE_REQ << 4 | index / entries_ % 2;
    Await("the owner bit", [&] { return (LastWordOf(cq_.entries[index % entries_]) & 0xf1) == expected; });
  }

  const Cq& cq_;
  const Polling polling_;
  const uint32_t entries_;
  uint32_t consumed_ = 0;
};

void Run(const Client& client) {
  UseDeviceThread();
  Rig rig;
  rig.uar = mlx5dv_devx_alloc_uar(rig.context, client.uar);
  if (rig.uar == nullptr) rig.uar = mlx5dv_devx_alloc_uar(rig.context, MLX5DV_UAR_ALLOC_TYPE_NC);
  const Cq cq = rig.MakeCq(client.cq);
  Qp qp = rig.MakeLoop(cq.number);
  Poller poller(cq, client);
  constexpr size_t kTargets = kRingBlocks;
  for (uint32_t number = 0; number < kMessages; ++number) {
    if (number >= client.window) poller.AwaitFirst(number + 1 - client.window);
    rig.data[number % client.window] = static_cast<uint8_t>(number + 1);
    const uint8_t* wqe =
        qp.Write(MLX5_OPCODE_RDMA_WRITE, Join(rig.Target(kTargets + number), rig.Pointer(number % client.window, 1)));
    if ((number + 1) % client.batch != 0) continue;
    for (const char step : client.ringing) qp.Announce(step, wqe);
  }
  poller.AwaitFirst(kMessages);
  for (uint32_t number = 0; number < kMessages; ++number) CHECK_EQ(rig.data[kTargets + number], number + 1);
  CHECK_EQ(mlx5dv_devx_obj_destroy(qp.handle), 0);
}

const Rig::Changes kCollapsed{{cq::kCollapsed, 1}, {cq::kIgnoreOverrun, 1}};
const Rig::Changes kOneEntry{{cq::kCollapsed, 1}, {cq::kIgnoreOverrun, 1}, {cq::kLogSize, 0}};
const Rig::Changes kTwoEntries{{cq::kIgnoreOverrun, 1}, {cq::kLogSize, 1}};
const Rig::Changes kMayOverrun{{cq::kIgnoreOverrun, 1}};

}  // namespace

SCENARIO(nvshmem) { Run({kDedicatedUar, kCollapsed, "RN", Polling::kCounter}); }
SCENARIO(gpunetio) { Run({kDedicatedUar, kMayOverrun, "NRN", Polling::kOwnerBit}); }
SCENARIO(gpunetio_collapsed) { Run({kDedicatedUar, kCollapsed, "NRN", Polling::kCounter}); }
SCENARIO(gpunetio_blueflame) { Run({MLX5DV_UAR_ALLOC_TYPE_BF, kMayOverrun, "BRN", Polling::kOwnerBit, 1}); }
SCENARIO(ucx_gdaki) { Run({kDedicatedUar, kOneEntry, "NRN", Polling::kCounter}); }
SCENARIO(mooncake) { Run({MLX5DV_UAR_ALLOC_TYPE_BF, kCollapsed, "RFH", Polling::kCounter}); }
SCENARIO(rocshmem) { Run({kDedicatedUar, kTwoEntries, "RF", Polling::kOwnerBit, 1, 2}); }
SCENARIO(pyverbs) { Run({MLX5DV_UAR_ALLOC_TYPE_NC, {}, "RF", Polling::kConsuming}); }
