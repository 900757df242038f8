// Work requests as the core sees them, whichever card's ring they came from.
#pragma once

#include <infiniband/verbs.h>

#include "nic/core/clock.h"
#include "nic/core/keys.h"
#include "nic/core/messages.h"

namespace wqekit::nic {

using Status = ibv_wc_status;

constexpr size_t kMaxWqeBytes = 1024;
constexpr size_t kMaxSegments = 64;
// The most that any card puts inside a completion in place of writing it to memory.
constexpr size_t kMaxCompletionData = 64;

// Registered memory, or bytes inside the WQE when `inline_data` is set.
struct Segment {
  uint8_t* inline_data;
  uint64_t address;
  uint32_t key;
  uint32_t length;
};

class SegmentList {
 public:
  void Clear() {
    count_ = 0;
    bytes_ = 0;
  }

  // No WQE has room for more than kMaxSegments.
  void Add(const Segment& segment) {
    if (count_ == kMaxSegments) return;
    segments_[count_++] = segment;
    bytes_ += segment.length;
  }

  const Segment* begin() const { return segments_; }
  const Segment* end() const { return segments_ + count_; }
  size_t size() const { return count_; }
  uint64_t bytes() const { return bytes_; }

  // Checks the keys and bounds of every segment.
  bool Check(const KeyTable& keys, const Accessor& accessor) const;

  // Appends the host memory for `length` bytes, starting `offset` bytes into the list.
  bool Resolve(const KeyTable& keys, const Accessor& accessor, uint64_t offset, uint64_t length, Spans& spans) const;

  // Whether a library can reach the first `length` bytes by taking the segments' addresses as pointers.
  bool HoldsPointers(const KeyTable& keys, uint64_t length) const;

 private:
  uint32_t count_ = 0;
  uint64_t bytes_ = 0;
  Segment segments_[kMaxSegments];
};

// What a WQE waits for before it starts. The small fence waits for local operations alone.
enum class Fence : uint8_t { kNone, kSmall, kFull };

// The kinds of Operation::kLocal that differ in what may pass them.
enum class Local : uint8_t { kOther, kKeyChange, kCopy };

constexpr uint32_t kNoStream = UINT32_MAX;

// How a Policy would have one WQE stray from running whole, in order and at once. It can only choose among what
// MayPass allows.
struct Plan {
  // What is left undone when the work starts.
  enum class Remainder : uint8_t {
    kNone,
    // The first `bytes` of a read, a plain write or an atomic's result.
    kData,
    // The same for a plain write, provided that its key has relaxed ordering.
    kRelaxedData,
    kLocalOperation,
    // The source is read once more, as for a retransmission.
    kRereading,
  };
  static constexpr uint8_t kPoison = 0xdb;

  Remainder remainder = Remainder::kNone;
  // Later work may start before the remainder has run.
  bool passable = false;
  // A read's target holds kPoison until the remainder has run.
  bool poisons = false;
  // While the work is held at Stage::kGather, later work that travels apart from it may start.
  bool gives_way = false;
  uint32_t bytes = 0;
  // For the policy's own use.
  uint64_t serial = 0;
  Nanoseconds gather_at = 0;
  Nanoseconds remainder_at = 0;
  Nanoseconds complete_at = 0;
};

// The part of a Work that starts afresh for each WQE.
struct WorkState {
  // Set by the card: the operation, its flags and remote memory, and on unconnected services the destination.
  Request request;
  // Anything but success fails the work when its turn comes.
  Status status = IBV_WC_SUCCESS;
  // For the card's own use in the completion.
  uint32_t tag = 0;
  uint8_t opcode = 0;
  uint8_t vendor_status = 0;
  bool signaled = false;
  bool reports_flush = true;
  Fence fence = Fence::kNone;
  Local local = Local::kOther;
  bool result_is_big_endian = false;
  // A result up to this size may go in the completion.
  uint32_t completion_data_limit = 0;
  uint32_t wqe_bytes = 0;
  // Only on a DC initiator that has streams.
  uint32_t stream = kNoStream;
  Plan plan;
  // False if it fails only because this device does not run it.
  bool is_modelled = true;
  // The stack that posted it. See Sites.
  uint32_t site = 0;

  // The requester's progress. `verdict` is the last refusal, for cards that tell more of them apart than verbs does.
  Verdict verdict = Verdict::kAcknowledged;
  uint32_t bytes_sent = 0;
  uint32_t bytes_acknowledged = 0;
  uint32_t fragment_bytes = 0;
  uint32_t fragments_in_flight = 0;
  uint32_t completion_data_bytes = 0;
  uint32_t remainder_bytes_done = 0;
  bool remainder_refused = false;
  bool has_strict_key = false;
  bool has_had_turn = false;
  bool prepared = false;
  bool all_sent = false;
  struct Work* next = nullptr;
};

struct Work : WorkState {
  SegmentList segments;
  // The WQE as fetched, so that later changes to the ring do not matter.
  alignas(16) uint8_t wqe[kMaxWqeBytes];
  uint8_t completion_data[kMaxCompletionData];

  void Clear() {
    static_cast<WorkState&>(*this) = WorkState{};
    segments.Clear();
  }

  bool has_remainder() const { return plan.remainder != Plan::Remainder::kNone; }
  bool finished() const {
    return fragments_in_flight == 0 && (status != IBV_WC_SUCCESS || (all_sent && !has_remainder()));
  }
};

struct ReceiveWork {
  // Anything but success means that the WQE is malformed.
  Status status = IBV_WC_SUCCESS;
  // For the card's own use in the completion.
  uint32_t tag = 0;
  // A message up to this size may go in the completion.
  uint32_t completion_data_limit = kMaxCompletionData;
  SegmentList segments;
};

}  // namespace wqekit::nic
