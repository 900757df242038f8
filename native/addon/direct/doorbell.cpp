// The native half of a direct queue: says where its rings are, and tells the card of new work.
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <js_native_api.h>

#include "addon/completion_queue.h"
#include "addon/direct/barriers.h"
#include "addon/queue_pair.h"

namespace wqekit::addon {
namespace {

constexpr uint32_t kCounterMask = 0xffff;

// What the sandbox leaves for the doorbell: the start of `QueueState` in src/sandbox/records/queue.ts.
struct Notice {
  uint64_t lastControl;  // the first 8 bytes of the last WQE, as the card reads them
  uint32_t sendProducer;
  uint32_t receiveProducer;
};

class Doorbell : public Resource {
 public:
  static constexpr ResourceKind kKind{"direct queue pair", "close"};

  Doorbell(const mlx5dv_qp& rings, const Notice& notice)
      : Resource(kKind),
        notice_(notice),
        record_(rings.dbrec),
        register_(static_cast<uint8_t*>(rings.bf.reg)),
        halfSize_(rings.bf.size) {}

  void ringSend() {
    // The card may start as soon as it sees the record, so the WQEs must be whole by then.
    orderMemoryStores();
    record_[MLX5_SND_DBR] = htobe32(notice_.sendProducer & kCounterMask);
    // A card woken before the record changes would find nothing to do, and sleep.
    orderRegisterStores();
    // One 64-bit store, so queue pairs that share the register need no lock.
    *reinterpret_cast<volatile uint64_t*>(register_ + half_) = notice_.lastControl;
    orderRegisterStores();
    half_ ^= halfSize_;
  }

  // The card reads this record when a message arrives. It needs no waking.
  void ringReceive() {
    orderMemoryStores();
    record_[MLX5_RCV_DBR] = htobe32(notice_.receiveProducer & kCounterMask);
  }

 protected:
  int release() override { return 0; }

 private:
  const Notice& notice_;
  volatile __be32* const record_;
  uint8_t* const register_;
  const uint32_t halfSize_;  // a BlueFlame register's two halves are used in turn
  uint32_t half_ = 0;
};

uint32_t sandboxOffset(const Call& call, const void* pointer, size_t length) {
  if (length == 0) return 0;
  const uintptr_t offset = reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(call.sandbox().at(0, 0));
  if (offset > UINT32_MAX) throw UsageError{"libmlx5 placed a ring outside the sandbox's memory"};
  call.sandbox().at(static_cast<uint32_t>(offset), length);
  return static_cast<uint32_t>(offset);
}

Value openDoorbell(const Call& call) {
  QueuePair& qp = call.resource<QueuePair>(0);
  if (!qp.direct) throw UsageError{"libmlx5 owns this queue pair's rings"};
  const auto* notice = reinterpret_cast<const Notice*>(call.sandbox().at(call[1].u32(), sizeof(Notice)));
  const mlx5dv_qp rings = mlx5Details(&mlx5dv_obj::qp, MLX5DV_OBJ_QP, qp.verbs);

  const uint32_t sendRing = sandboxOffset(call, rings.sq.buf, size_t{rings.sq.wqe_cnt} * rings.sq.stride);
  const uint32_t receiveRing = sandboxOffset(call, rings.rq.buf, size_t{rings.rq.wqe_cnt} * rings.rq.stride);
  return call.adopt(std::make_unique<Doorbell>(rings, *notice), {&qp})
      .set("sendRing", sendRing)
      .set("sendBlocks", rings.sq.wqe_cnt)
      .set("receiveRing", receiveRing)
      .set("receiveEntries", rings.rq.wqe_cnt)
      .set("receiveStride", rings.rq.stride);
}

// It is called for every post, so it takes no argument and goes round the usual wrapper.
napi_value ringNamedDoorbell(napi_env env, napi_callback_info info) {
  void* data = nullptr;
  napi_get_cb_info(env, info, nullptr, nullptr, nullptr, &data);
  const auto& state = *static_cast<ThreadState*>(data);
  if (Doorbell* doorbell = state.registry.find<Doorbell>(*state.namedDoorbell)) {
    doorbell->ringSend();
  } else {
    napi_throw_range_error(env, nullptr, "expected an open direct queue pair");
  }
  return nullptr;
}

Value openSendRinger(const Call& call) {
  const Bytes named = call[0].sharedBytes();
  if (named.length < sizeof(uint32_t)) throw UsageError{"a handle takes four bytes"};
  call.state().namedDoorbellOwner = std::make_unique<Reference>(call[0]);
  call.state().namedDoorbell = reinterpret_cast<const uint32_t*>(named.data);
  return call.object().setFunction("ring", ringNamedDoorbell, &call.state());
}

Value ringReceive(const Call& call) {
  call.resource<Doorbell>(0).ringReceive();
  return {};
}

Value locateCq(const Call& call) {
  const CompletionQueue& queue = call.resource<CompletionQueue>(0);
  if (!queue.direct) throw UsageError{"libmlx5 owns this completion queue's ring"};
  const mlx5dv_cq ring = mlx5Details(&mlx5dv_obj::cq, MLX5DV_OBJ_CQ, queue.verbs);
  return call.object()
      .set("number", ring.cqn)
      .set("ring", sandboxOffset(call, ring.buf, size_t{ring.cqe_cnt} * ring.cqe_size))
      .set("entries", ring.cqe_cnt)
      .set("stride", ring.cqe_size)
      .set("doorbellRecord", sandboxOffset(call, ring.dbrec, 2 * sizeof *ring.dbrec));
}

const Exports exported{
    {"openDoorbell", openDoorbell},
    {"openSendRinger", openSendRinger},
    {"ringReceive", ringReceive},
    {"locateCq", locateCq},
};

}  // namespace
}  // namespace wqekit::addon
