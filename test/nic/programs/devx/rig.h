// DEVX queues for the scenarios. The commands come from the example, whose offsets owe nothing to the NIC's table.
#pragma once

#include "../../../../examples/gpu-initiated/host.h"
#include "../harness.h"

using devx::Command;
using devx::Field;
using devx::Object;
using devx::Place;

// Fields that the example has no use for.
constexpr Field kLogReceives{devx::qp::kContext + 0x49, 4}, kLogReceiveStride{devx::qp::kContext + 0x4d, 3};
constexpr Field kReceiveCq{devx::qp::kContext + 0x4e8, 24};
constexpr Field kSharedRing{devx::qp::kContext + 0x568, 24}, kUserIndex{devx::qp::kContext + 0x88, 24};
constexpr uint8_t kWait = 0x0f, kDump = 0x23;
constexpr uint32_t kLogEntries = 4;
constexpr size_t kUmemBytes = 32 * kPage;

inline std::vector<uint32_t> Join(std::vector<uint32_t> first, const std::vector<uint32_t>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline void StoreWords(uint8_t* place, std::vector<uint32_t> words) {
  for (uint32_t& word : words) word = htobe32(word);
  std::memcpy(place, words.data(), words.size() * sizeof words[0]);
}

struct Cq : Object {
  mlx5_cqe64* entries;
  uint32_t* record;

  uint8_t OpcodeAt(uint32_t slot) const { return entries[slot].op_own >> 4; }
  uint16_t CounterAt(uint32_t slot) const { return be16toh(entries[slot].wqe_counter); }
  uint8_t SyndromeAt(uint32_t slot) const { return reinterpret_cast<const mlx5_err_cqe&>(entries[slot]).syndrome; }
};

struct Qp : Object {
  // Writes a signalled WQE of one block: the control segment, and then `words` in big-endian order.
  const uint8_t* Write(uint8_t opcode, std::vector<uint32_t> words) {
    const auto octowords = static_cast<uint32_t>(1 + words.size() / 4);
    words.insert(words.begin(),
                 {uint32_t{produced} << 8 | opcode, number << 8 | octowords, MLX5_WQE_CTRL_CQ_UPDATE, 0});
    uint8_t* slot = ring + produced++ % (1 << kLogEntries) * MLX5_SEND_WQE_BB;
    StoreWords(slot, words);
    return slot;
  }

  void Record() const { __atomic_store_n(record + MLX5_SND_DBR, htobe32(produced), __ATOMIC_RELEASE); }

  void Ring(const void* start, size_t bytes = sizeof(uint64_t)) const {
    for (size_t index = 0; index < bytes / sizeof(uint64_t); ++index) {
      uint64_t word;
      std::memcpy(&word, static_cast<const uint8_t*>(start) + index * sizeof word, sizeof word);
      __atomic_store_n(static_cast<uint64_t*>(doorbell) + index, word, __ATOMIC_RELEASE);
    }
  }

  // One step of ringing: write the Record; ring with the Next index, the WQE's First 8 bytes or its whole Block; or go
  // to the other Half of the BlueFlame register.
  void Announce(char step, const uint8_t* wqe) {
    constexpr uintptr_t kHalf = 256;
    const uint32_t next[] = {htobe32(uint32_t{produced} << 8), htobe32(number << 8)};
    if (step == 'R') Record();
    if (step == 'N') Ring(next);
    if (step == 'F') Ring(wqe);
    if (step == 'B') Ring(wqe, MLX5_SEND_WQE_BB);
    if (step == 'H') doorbell = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(doorbell) ^ kHalf);
  }

  void Post(uint8_t opcode, std::vector<uint32_t> words = {}) {
    const uint8_t* wqe = Write(opcode, std::move(words));
    Record();
    Ring(wqe);
    Step();
  }

  uint8_t* ring;
  uint32_t* record;
  void* doorbell;
  uint16_t produced;
};

extern "C" __attribute__((weak)) void __lsan_disable();
extern "C" __attribute__((weak)) void __lsan_enable();

// The scenarios leave libmlx5's handles behind. Leaks have a scenario of their own, and libFuzzer looks for them too.
struct LeavesHandles {
  LeavesHandles() {
    if (__lsan_disable != nullptr) __lsan_disable();
  }
  ~LeavesHandles() {
    if (__lsan_enable != nullptr) __lsan_enable();
  }
};

struct Rig : LeavesHandles, devx::Host {
  explicit Rig(uint8_t port_number = kInfiniBandPort) : Host(port_number, kUmemBytes) {}

  Command CqCommand(Place place) const { return devx::CreateCq(place, kLogEntries, uar->page_id, eqn); }
  Command QpCommand(Place place, uint32_t cq) const {
    return devx::CreateQp(devx::kRc, place, kLogEntries, uar->page_id, pdn, cq);
  }

  using Changes = std::vector<std::pair<Field, uint64_t>>;

  Object CreateWith(Command command, const Changes& changes) const {
    for (const auto& [field, value] : changes) command.Set(field, value);
    return Create(command);
  }

  Cq MakeCq(const Changes& changes = {}) {
    const Place place = Allocate(kPage);
    auto* entries = static_cast<mlx5_cqe64*>(std::memset(memory + place.ring, 0xff, kPage));
    return {CreateWith(CqCommand(place), changes), entries, reinterpret_cast<uint32_t*>(memory + place.record)};
  }

  Qp MakeQp(uint32_t cq, const Changes& changes = {}) {
    const Place place = Allocate(kPage);
    auto* record = reinterpret_cast<uint32_t*>(memory + place.record);
    return {CreateWith(QpCommand(place, cq), changes), memory + place.ring, record, uar->reg_addr, 0};
  }

  // Connected to itself.
  Qp MakeLoop(uint32_t cq, const Changes& changes = {}) {
    const Qp qp = MakeQp(cq, changes);
    Connect(qp, qp.number, route);
    return qp;
  }

  uint64_t DataAt(size_t offset) const { return reinterpret_cast<uintptr_t>(data) + offset; }
  std::vector<uint32_t> Pointer(size_t offset, uint32_t bytes) const {
    return {bytes, region->lkey, High(DataAt(offset)), Low(DataAt(offset))};
  }

  std::vector<uint32_t> Target(size_t offset) const {
    return {High(DataAt(offset)), Low(DataAt(offset)), region->rkey, 0};
  }

  uint8_t data[kPage] = {};
  ibv_mr* region = ibv_reg_mr(pd, data, sizeof data, kAllAccess);
  const mlx5_wqe_av route = RouteTo(Address());
};

inline Command CreateKsmKey(const Rig& rig, uint64_t start) {
  Command command(0x200);
  command.in.resize(Command::kBytes + 2 * 16);
  // All rights, KSM, the PD, the range, and two entries of 2^10 bytes.
  command.Set({0x91, 5}, 0x1f)
      .Set({0x96, 2}, 3)
      .Set({0xe8, 24}, rig.pdn)
      .Set({0x100, 64}, start)
      .Set({0x140, 64}, 2048);
  command.Set({0x220, 32}, 2).Set({0x25b, 5}, 10).Set({0x300, 32}, 2);
  StoreWords(&command.in[Command::kBytes], Join(rig.Pointer(3072, 0), rig.Pointer(1024, 0)));
  return command;
}

inline Command Query(Object qp) {
  Command command = Command(0x50b).Set(devx::kNumber, qp.number);
  CHECK_EQ(mlx5dv_devx_obj_query(qp.handle, command.in.data(), 16, command.out.data(), command.out.size()), 0);
  return command;
}
