// libFuzzer target: any sequence of firmware commands, and WQEs on the queues that they make.
// Each step of an input picks a sound command for the objects made so far, and then overwrites any of its bits.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>

#include "../../../examples/gpu-initiated/host.h"
#include "nic/wqekit_nic.h"

namespace {

using namespace devx;

constexpr size_t kUmemBytes = 64 * Host::kPageBytes;
constexpr int kMaxSteps = 64;
constexpr uint32_t kLogRingEntries = 4;

enum Kind { kCq, kRmp, kQp, kDct, kKey, kKinds };

struct Made : Object {
  Place place;
  uint16_t posted;
};

class Session {
 public:
  explicit Session(FuzzedDataProvider& input) : input_(input), host_(1 + input.ConsumeBool(), kUmemBytes) {
    constexpr int kAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    region_ = Must(ibv_reg_mr(host_.pd, host_.memory, kUmemBytes, kAccess), "ibv_reg_mr");
    channel_ =
        Must(mlx5dv_devx_create_event_channel(host_.context, MLX5DV_DEVX_CREATE_EVENT_CHANNEL_FLAGS_OMIT_EV_DATA),
             "an event channel");
  }

  // Queue pairs go first, and whatever then cannot be destroyed has a dependant that was lost.
  ~Session() {
    for (const Kind kind : {kKey, kDct, kQp, kRmp, kCq}) {
      for (const Made& made : made_[kind]) Must(mlx5dv_devx_obj_destroy(made.handle) == 0, "mlx5dv_devx_obj_destroy");
    }
    mlx5dv_devx_destroy_event_channel(channel_);
    mlx5dv_devx_free_uar(host_.uar);
    Must(mlx5dv_devx_umem_dereg(host_.umem) == 0 && ibv_dereg_mr(region_) == 0 && ibv_dealloc_pd(host_.pd) == 0,
         "clean-up");
    ibv_close_device(host_.context);
    munmap(host_.memory, kUmemBytes);
  }

  void Step() {
    using Action = void (Session::*)();
    constexpr Action kActions[] = {&Session::Create, &Session::Connect, &Session::Modify,   &Session::Ask,
                                   &Session::Post,   &Session::Destroy, &Session::Subscribe};
    (this->*input_.PickValueInArray(kActions))();
  }

 private:
  Kind AnyKind() { return static_cast<Kind>(input_.ConsumeIntegralInRange(0, kKinds - 1)); }

  Made* Any(Kind kind) {
    return made_[kind].empty() ? nullptr
                               : &made_[kind][input_.ConsumeIntegralInRange<size_t>(0, made_[kind].size() - 1)];
  }

  uint32_t AnyNumber(Kind kind) {
    const Made* made = Any(kind);
    return made == nullptr ? 0 : made->number;
  }

  // Each buffer ends up with exactly its stated size, so that AddressSanitizer sees any byte beyond.
  Command Spoil(Command command) {
    while (input_.ConsumeBool()) {
      const auto width = input_.ConsumeIntegralInRange<uint32_t>(1, 64);
      const auto offset = input_.ConsumeIntegralInRange<uint32_t>(0, 8 * command.in.size() - width);
      command.Set({offset, width}, input_.ConsumeIntegralInRange<uint64_t>(0, UINT64_MAX >> (64 - width)));
    }
    for (std::vector<uint8_t>* buffer : {&command.in, &command.out}) {
      if (input_.ConsumeIntegral<uint8_t>() != UINT8_MAX) continue;
      buffer->resize(input_.ConsumeIntegralInRange<size_t>(12, 1024));
      buffer->shrink_to_fit();
    }
    return command;
  }

  Command CreateKey() {
    Command command(0x200);
    command.in.resize(Command::kBytes + 16);
    command.Set({0x91, 5}, 0x1f).Set({0x96, 2}, 2 + input_.ConsumeBool()).Set({0xe8, 24}, host_.pdn);
    command.Set({0x140, 64}, 4096).Set({0x220, 32}, 1).Set({0x25b, 5}, 12).Set({0x300, 32}, 1);
    return command.Set({0x880, 32}, 4096).Set({0x8a0, 32}, region_->lkey).Set({0x8c0, 64}, Address());
  }

  Command CreateCommand(Kind kind, Place place) {
    constexpr Field kReceiveCq{qp::kContext + 0x4e8, 24};
    constexpr Field kSharedRing{qp::kContext + 0x568, 24};
    const uint32_t uar = host_.uar->page_id;
    if (kind == kCq) return CreateCq(place, kLogRingEntries, uar, host_.eqn);
    if (kind == kRmp) return CreateRmp(place, kLogRingEntries, host_.pdn);
    if (kind == kKey) return CreateKey();
    const uint32_t cq = AnyNumber(kCq);
    if (kind == kDct) return CreateDct(host_.pdn, cq, AnyNumber(kRmp), host_.port, host_.is_roce());
    Command command = CreateQp(input_.ConsumeBool() ? kDci : kRc, place, kLogRingEntries, uar, host_.pdn, cq);
    return command.Set(kReceiveCq, cq).Set(kSharedRing, AnyNumber(kRmp));
  }

  void Create() {
    const Kind kind = AnyKind();
    const Place place = host_.Allocate(Host::kPageBytes);
    Command command = Spoil(CreateCommand(kind, place));
    // Spoiling can turn one kind of command into another.
    constexpr uint16_t kOpcodes[] = {0x400, 0x90c, 0x500, 0x710, 0x200};
    const auto real_kind = std::find(kOpcodes, kOpcodes + kKinds, command.in[0] << 8 | command.in[1]) - kOpcodes;
    mlx5dv_devx_obj* handle = command.Create(host_.context);
    if (handle != nullptr)
      made_[real_kind].push_back({{handle, static_cast<uint32_t>(command.Get(kNumber))}, place, 0});
  }

  void Connect() {
    const Made* qp = Any(kQp);
    if (qp == nullptr) return;
    Spoil(ResetToInit(qp->number, host_.port)).Modify(qp->handle);
    Spoil(InitToRtr(qp->number, AnyNumber(kQp), route_, host_.is_roce())).Modify(qp->handle);
    Spoil(RtrToRts(qp->number)).Modify(qp->handle);
  }

  void Modify() {
    const Made* made = Any(AnyKind());
    if (made == nullptr) return;
    Command command(input_.ConsumeIntegralInRange(0x502, 0x50e));
    command.in.resize(0x1d0);
    command = Spoil(command.Set(kNumber, made->number));
    command.Modify(made->handle);
    mlx5dv_devx_obj_query(made->handle, command.in.data(), command.in.size(), command.out.data(), command.out.size());
  }

  void Ask() {
    Command command = Spoil(Command(input_.PickValueInArray({0x100, 0x760, 0x762, 0x842})));
    mlx5dv_devx_general_cmd(host_.context, command.in.data(), command.in.size(), command.out.data(),
                            command.out.size());
  }

  // The block holds one segment that suits a WAIT or a DUMP, and then a pointer.
  void Post() {
    Made* qp = Any(kQp);
    if (qp == nullptr || qp->place.ring >= kUmemBytes) return;
    const auto opcode = input_.PickValueInArray<uint8_t>({0x00, 0x08, 0x0a, 0x0f, 0x10, 0x23});
    Command wqe(0);
    wqe.in.resize(MLX5_SEND_WQE_BB);
    wqe.Set({8, 16}, qp->posted).Set({24, 8}, opcode).Set({32, 24}, qp->number).Set({56, 8}, 2 + input_.ConsumeBool());
    wqe.Set({88, 8}, MLX5_WQE_CTRL_CQ_UPDATE);
    for (const uint32_t segment : {128, 256}) {
      wqe.Set({segment, 32}, 8).Set({segment + 32, 32}, region_->lkey).Set({segment + 64, 64}, Address());
    }
    if (opcode == 0x08 || opcode == 0x10) wqe.Set({128, 64}, Address()).Set({192, 32}, AnyNumber(kKey) << 8);
    if (opcode == 0x0f) wqe.Set({192, 32}, input_.ConsumeIntegral<uint8_t>()).Set({224, 32}, AnyNumber(kCq));
    wqe = Spoil(wqe);
    wqe.in.resize(MLX5_SEND_WQE_BB);
    uint8_t* slot = host_.memory + qp->place.ring + (qp->posted++ % (1 << kLogRingEntries)) * MLX5_SEND_WQE_BB;
    std::memcpy(slot, wqe.in.data(), MLX5_SEND_WQE_BB);
    reinterpret_cast<uint32_t*>(host_.memory + qp->place.record)[MLX5_SND_DBR] = htobe32(qp->posted);
    std::memcpy(host_.uar->reg_addr, slot, sizeof(uint64_t));
    wqekit_nic_step(0);
  }

  void Destroy() {
    const Kind kind = AnyKind();
    const Made* made = Any(kind);
    if (made != nullptr && mlx5dv_devx_obj_destroy(made->handle) == 0) {
      made_[kind].erase(made_[kind].begin() + (made - made_[kind].data()));
    }
  }

  void Subscribe() {
    const Made* made = Any(AnyKind());
    uint16_t event = input_.ConsumeIntegralInRange(0, 0x14);
    mlx5dv_devx_subscribe_devx_event(channel_, made == nullptr ? nullptr : made->handle, sizeof event, &event, event);
  }

  uint64_t Address() const { return reinterpret_cast<uintptr_t>(host_.memory) + kUmemBytes - Host::kPageBytes; }

  FuzzedDataProvider& input_;
  Host host_;
  const mlx5_wqe_av route_ = host_.RouteTo(host_.Address());
  ibv_mr* region_;
  mlx5dv_devx_event_channel* channel_;
  std::vector<Made> made_[kKinds];
};

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  return !Must(wqekit_nic_configure("mode", "stepped") == 0, "wqekit_nic_configure");
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  Session session(input);
  for (int step = 0; step < kMaxSteps && input.remaining_bytes() != 0; ++step) session.Step();
  return 0;
}
