// Our own count of a send queue's outstanding requests. libmlx5 notices a full queue only after it has overwritten a
// live WQE, so we must know beforehand.
#pragma once

#include <vector>

#include "addon/records.h"
#include "addon/resource.h"

namespace wqekit::addon {

// What the library gets as wr_id. A failed completion has no opcode, so the id must say which queue it came from.
namespace work_id {

constexpr uint64_t kReceive = uint64_t{1} << 63;
constexpr uint64_t kUnordered = uint64_t{1} << 62;  // a send that may overtake others, and carries its own id
constexpr uint64_t kUserBits = (uint64_t{1} << 53) - 1;
constexpr unsigned kHandleShift = 32;  // any other send is its queue pair's handle above a sequence number
static_assert(kHandleShift + Registry::kHandleBits <= 62);

}  // namespace work_id

class SendLedger {
 public:
  // Above its id, a raw WQE has the RecordKind that it stands for, whose opcode its completion then gets.
  static constexpr unsigned kStandsForShift = 56;

  // `ring` is null on providers other than mlx5.
  void configure(uint32_t capacity, const uint8_t* ring, uint32_t ringBlocks);

  uint32_t capacity() const { return capacity_; }
  uint32_t outstanding() const { return head_ - tail_; }

  // The largest WQE that every request may be without the ring running out of blocks before it runs out of requests.
  uint32_t slotBytes() const { return slotBytes_; }

  // Notes the id of the request at `position` in the batch being built, and gives its sequence number.
  uint32_t reserve(uint32_t position, uint64_t id) {
    if (position >= capacity_ - outstanding()) refuse(position);
    ids_[(head_ + position) & idMask_] = id;
    return head_ + position;
  }
  void commit(uint32_t count) { head_ += count; }

  // Retires the request `sequence` and the unsignalled ones before it, and fills in its id and, if it failed, its
  // WQE. False for a request that a reset has already discarded.
  bool complete(uint32_t sequence, CompletionRecord& completion);

  // Gives back the room of one unordered request.
  void retireOne() { tail_++; }

  void reset();

 private:
  [[noreturn]] void refuse(uint32_t position) const;
  const uint8_t* block(uint32_t index) const { return ring_ + size_t{index & (ringBlocks_ - 1)} * kBlockBytes; }
  void retireBlocks(uint32_t requests, CompletionRecord& completion);

  std::vector<uint64_t> ids_;
  uint32_t idMask_ = 0;
  uint32_t capacity_ = 0;
  uint32_t head_ = 0;
  uint32_t tail_ = 0;
  const uint8_t* ring_ = nullptr;
  uint32_t ringBlocks_ = 0;
  uint32_t slotBytes_ = 0;
  uint32_t tailBlock_ = 0;
};

// The size that a WQE's control segment claims, in bytes.
inline uint32_t claimedBytes(const uint8_t* wqe) {
  constexpr unsigned kDsByte = 7;
  constexpr unsigned kDsMask = 0x3f;
  return (wqe[kDsByte] & kDsMask) * kOctowordBytes;
}

}  // namespace wqekit::addon
