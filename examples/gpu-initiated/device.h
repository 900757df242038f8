// The part that would run on the GPU: many threads post to one send queue, with no help from the host.
#pragma once

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>

#include "bugs.h"

constexpr uint8_t kOpcodeDump = 0x23;

inline std::chrono::milliseconds patience{30'000};

// A GPU thread would spin. Ours share few cores with each other and with the software NIC, so they pause.
template <typename Condition>
void Await(const char* what, Condition is_met) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_met()) {
    if (std::chrono::steady_clock::now() > deadline) {
      std::fprintf(stderr, "gave up waiting for %s\n", what);
      _exit(2);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

struct Range {
  uint64_t address;
  uint32_t key;
  uint32_t bytes;
};

// Every index counts blocks of 64 bytes, in 64 bits. The card sees only the low 16.
class SendQueue {
 public:
  struct Setup {
    uint32_t qpn;
    uint8_t* ring;
    uint32_t blocks;
    uint32_t* record;
    uint64_t* doorbell;
    // The one slot of a collapsed CQ, filled with 0xff.
    const mlx5_cqe64* cqe;
    // Null on RC. On DC every message starts with its target's address, and so takes two blocks.
    const mlx5_wqe_av* route;
  };

  explicit SendQueue(const Setup& setup) : setup_(setup) {}

  uint32_t message_blocks() const { return setup_.route ? 2 : 1; }

  // Takes the next blocks for the calling thread, and waits until the card has finished with what was in them.
  uint64_t Reserve(uint32_t blocks) {
    const uint64_t index = reserved_.fetch_add(blocks);
    if (index + blocks > setup_.blocks && !Planted("no-room-check")) AwaitCompletion(index + blocks - setup_.blocks);
    // A GPU's threads are suspended at any point. This makes it likely here.
    if (Planted("early-publish") && index % 7 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return index;
  }

  // Each of these writes one WQE at `index`, and moves `index` past it.
  void Transfer(uint64_t& index, uint8_t opcode, uint8_t flags, Range local, Range remote) {
    Wqe wqe = Start(remote);
    wqe.AddData(local);
    Store(index, opcode, flags, wqe);
  }

  void FetchAdd(uint64_t& index, uint8_t flags, Range result, Range remote, uint64_t amount) {
    Wqe wqe = Start(remote);
    wqe.Add(mlx5_wqe_atomic_seg{htobe64(amount), 0});
    wqe.AddData(result);
    Store(index, MLX5_OPCODE_ATOMIC_FA, flags, wqe);
  }

  void Dump(uint64_t& index, uint8_t flags, Range local) {
    Wqe wqe;
    wqe.AddData(local);
    Store(index, kOpcodeDump, flags, wqe);
  }

  void Nop(uint64_t& index, uint8_t flags) { Store(index, MLX5_OPCODE_NOP, flags, Wqe()); }

  // Hands the blocks from `first` up to `end` to the card. A doorbell covers all blocks before it, so threads take
  // turns.
  void Submit(uint64_t first, uint64_t end) {
    if (!Planted("early-publish")) Await("an earlier thread", [&] { return ready_.load() == first; });
    const std::lock_guard<std::mutex> lock(ringing_);
    if (end < ready_) return;
    ready_ = end;
    if (Planted("late-record")) {
      Ring(end);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    __atomic_store_n(setup_.record + MLX5_SND_DBR, htobe32(end & 0xffff), __ATOMIC_RELEASE);
    if (!Planted("late-record")) Ring(end);
  }

  // Returns once every block before `end` is complete.
  void AwaitCompletion(uint64_t end) const {
    Await("a completion", [&] { return Completed() >= end; });
  }

 private:
  struct Wqe {
    template <typename Segment>
    void Add(const Segment& segment) {
      std::memcpy(bytes + size, &segment, sizeof segment);
      size += sizeof segment;
    }
    void AddData(Range range) {
      Add(mlx5_wqe_data_seg{htobe32(range.bytes), htobe32(range.key), htobe64(range.address)});
    }

    uint8_t bytes[2 * MLX5_SEND_WQE_BB] = {};
    uint32_t size = sizeof(mlx5_wqe_ctrl_seg);
  };

  Wqe Start(Range remote) const {
    Wqe wqe;
    if (setup_.route) wqe.Add(*setup_.route);
    wqe.Add(mlx5_wqe_raddr_seg{htobe64(remote.address), htobe32(remote.key), 0});
    return wqe;
  }

  mlx5_wqe_ctrl_seg Control(uint64_t index, uint8_t opcode, uint32_t octowords) const {
    mlx5_wqe_ctrl_seg control{};
    control.opmod_idx_opcode =
        htobe32(static_cast<uint32_t>(Planted("wide-index") ? index : index & 0xffff) << 8 | opcode);
    control.qpn_ds = htobe32(setup_.qpn << 8 | octowords);
    return control;
  }

  void Store(uint64_t& index, uint8_t opcode, uint8_t flags, Wqe wqe) {
    mlx5_wqe_ctrl_seg control = Control(index, opcode, wqe.size / 16);
    control.fm_ce_se = flags;
    std::memcpy(wqe.bytes, &control, sizeof control);
    for (uint32_t offset = 0; offset < wqe.size; offset += MLX5_SEND_WQE_BB) {
      std::memcpy(setup_.ring + index++ % setup_.blocks * MLX5_SEND_WQE_BB, wqe.bytes + offset, MLX5_SEND_WQE_BB);
    }
  }

  // The doorbell holds the next index, with no opcode and no size.
  void Ring(uint64_t end) const {
    const mlx5_wqe_ctrl_seg control = Control(end, 0, 0);
    uint64_t doorbell;
    std::memcpy(&doorbell, &control, sizeof doorbell);
    __atomic_store_n(setup_.doorbell, doorbell, __ATOMIC_RELEASE);
  }

  // A CQE's last four bytes hold the opcode, and the index of the first block of the last WQE that completed.
  uint64_t Completed() const {
    const auto* last_word = reinterpret_cast<const uint32_t*>(setup_.cqe + 1) - 1;
    const uint32_t word = be32toh(__atomic_load_n(last_word, __ATOMIC_ACQUIRE));
    const uint32_t opcode = word >> 4 & 0xf;
    if (opcode == MLX5_CQE_INVALID) return 0;
    if (opcode != MLX5_CQE_REQ) {
      std::fprintf(stderr, "the WQE at index %u failed\n", word >> 16);
      _exit(2);
    }
    const auto completed = static_cast<uint16_t>((word >> 16) + 1);
    if (Planted("counter-wrap")) return completed;
    // Read after the CQE, so it cannot be behind it.
    const uint64_t submitted = ready_;
    return submitted - static_cast<uint16_t>(submitted - completed);
  }

  const Setup setup_;
  std::atomic<uint64_t> reserved_{0};
  std::atomic<uint64_t> ready_{0};
  std::mutex ringing_;
};
