// Reads send WQEs through the structs of the system's mlx5dv.h. It shares nothing with the validator in assembly/.
#pragma once

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <cstring>

#include "nic/core/work.h"
#include "nic/mlx5/limits.h"

namespace wqekit::nic::mlx5 {

// Opcodes that mlx5dv.h does not name.
constexpr uint8_t kOpcodeWait = 0x0f;
constexpr uint8_t kOpcodeDump = 0x23;

struct Control {
  uint8_t opmod;
  uint16_t index;
  uint8_t opcode;
  uint32_t qpn;
  uint32_t octowords;
  uint8_t fm_ce_se;
  uint32_t immediate;
  uint16_t stream;
};

inline Control ControlOf(const mlx5_wqe_ctrl_seg& segment) {
  constexpr uint32_t kSizeMask = 0x3f;
  const uint32_t first = be32toh(segment.opmod_idx_opcode);
  const uint32_t second = be32toh(segment.qpn_ds);
  return {static_cast<uint8_t>(first >> 24),
          static_cast<uint16_t>(first >> 8),
          static_cast<uint8_t>(first),
          second >> 8,
          second & kSizeMask,
          segment.fm_ce_se,
          be32toh(segment.imm),
          be16toh(segment.dci_stream_channel_id)};
}

// Walks the bytes of a WQE, and never past their end.
class WqeReader {
 public:
  WqeReader(uint8_t* bytes, size_t size) : next_(bytes), end_(bytes + size) {}
  explicit WqeReader(Work& work) : WqeReader(work.wqe, work.wqe_bytes) {}

  uint8_t* position() const { return next_; }
  size_t remaining() const { return static_cast<size_t>(end_ - next_); }

  // The first `bytes` of a segment, with the rest of it zero.
  template <typename Segment>
  bool Peek(Segment& segment, size_t bytes = sizeof(Segment)) const {
    if (bytes > remaining()) return false;
    std::memset(&segment, 0, sizeof segment);
    std::memcpy(&segment, next_, bytes);
    return true;
  }

  // Segments take whole octowords.
  bool Skip(size_t bytes) {
    const size_t padded = (bytes + kOctoword - 1) / kOctoword * kOctoword;
    if (padded > remaining()) return false;
    next_ += padded;
    return true;
  }

  template <typename Segment>
  bool Take(Segment& segment, size_t bytes = sizeof(Segment)) {
    return Peek(segment, bytes) && Skip(bytes);
  }

 private:
  uint8_t* next_;
  uint8_t* end_;
};

inline Control TakeControl(WqeReader& reader) {
  mlx5_wqe_ctrl_seg segment{};
  reader.Take(segment);
  return ControlOf(segment);
}

// A count of zero means 2 GiB.
inline Segment PointerOf(const mlx5_wqe_data_seg& segment) {
  const uint32_t count = be32toh(segment.byte_count) & ~uint32_t{MLX5_INLINE_SEG};
  return {nullptr, be64toh(segment.addr), be32toh(segment.lkey), count == 0 ? uint32_t{1} << 31 : count};
}

// Reads data segments up to the WQE's end.
Status TakeDataSegments(WqeReader& reader, bool allows_inline, SegmentList& segments);

// What parsing needs to know about the queue.
struct QueueFacts {
  Service service;
  Network network;
  uint32_t qpn;
  uint32_t qkey;
  bool runs_waits;
};

struct Parsed {
  Status status = IBV_WC_SUCCESS;
  // False for a WQE that a card may well run, and this one does not.
  bool modelled = true;
};

// Fills in `work` from its `wqe` and `wqe_bytes`, which may hold anything. Of a local operation, only the opcode is
// checked here: the rest is read when it runs.
Parsed ParseWqe(const QueueFacts& queue, Work& work);

}  // namespace wqekit::nic::mlx5
