#include "addon/send_ledger.h"

#include <cstring>

namespace wqekit::addon {

void SendLedger::configure(uint32_t capacity, const uint8_t* ring, uint32_t ringBlocks) {
  uint32_t idCount = 1;
  while (idCount < capacity) idCount *= 2;
  ids_.resize(idCount);
  idMask_ = idCount - 1;
  capacity_ = capacity;
  ring_ = ring;
  ringBlocks_ = ringBlocks;
  slotBytes_ = capacity == 0 ? 0 : ringBlocks / capacity * kBlockBytes;
}

void SendLedger::refuse(uint32_t position) const {
  if (position >= capacity_) {
    throw UsageError{"the batch has more requests than the send queue holds (" + std::to_string(capacity_) +
                     "); raise maxSendWr"};
  }
  throw QueueFullError{"the send queue is full: " + std::to_string(outstanding()) + " of its " +
                       std::to_string(capacity_) +
                       " requests are outstanding. Room comes back when a signalled request's completion is polled"};
}

bool SendLedger::complete(uint32_t sequence, CompletionRecord& completion) {
  const uint32_t earlier = sequence - tail_;
  if (earlier >= outstanding()) return false;
  const uint64_t id = ids_[sequence & idMask_];
  completion.id = id & work_id::kUserBits;
  const uint64_t standsFor = id >> kStandsForShift;
  if (standsFor != 0 && standsFor < std::size(kOperations)) completion.opcode = kOperations[standsFor].completion;
  if (ring_ != nullptr) retireBlocks(earlier + 1, completion);
  tail_ = sequence + 1;
  return true;
}

// Walks the retired WQEs, which are still intact, so that the one that failed can be found in the ring.
void SendLedger::retireBlocks(uint32_t requests, CompletionRecord& completion) {
  uint32_t lastBlock = tailBlock_;
  for (uint32_t i = 0; i < requests; i++) {
    lastBlock = tailBlock_;
    tailBlock_ += (claimedBytes(block(lastBlock)) + kBlockBytes - 1) / kBlockBytes;
  }
  if (completion.status == IBV_WC_SUCCESS) return;
  completion.wqeLength = claimedBytes(block(lastBlock));
  for (uint32_t i = 0; lastBlock + i != tailBlock_; i++) {
    std::memcpy(completion.wqe + i * kBlockBytes, block(lastBlock + i), kBlockBytes);
  }
}

// Sequence numbers carry on, so that a completion left over from before is recognised.
void SendLedger::reset() {
  tail_ = head_;
  tailBlock_ = 0;
}

}  // namespace wqekit::addon
