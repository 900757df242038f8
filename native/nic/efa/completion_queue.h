#pragma once

#include "nic/core/queues.h"
#include "nic/efa/abi.h"
#include "nic/efa/descriptors.h"
#include "nic/kernel/context.h"

namespace wqekit::nic::efa {

class Card;

class CompletionQueue : public nic::CompletionQueue {
 public:
  // `depth` is a power of two.
  CompletionQueue(Card& card, Context& context, uint32_t depth, const abi::CqRequest& request);

  abi::CqReply Describe() const;

  bool CompleteSend(const nic::QueuePair& qp, const Work& work) override;
  bool CompleteReceive(const nic::QueuePair& qp, const ReceiveCompletion& completion) override;

  // Raises an event if one is due, and says whether it did.
  bool Notify();

 private:
  bool Publish(const nic::QueuePair& qp, CompletionEntry& entry);
  uint32_t ReadDoorbell() const;
  uint32_t Unpolled(uint32_t doorbell) const;

  Card& card_;
  const uint32_t depth_;
  const uint32_t entry_bytes_;
  const bool reports_source_gid_;
  const std::unique_ptr<Mapping> ring_;
  const std::unique_ptr<Mapping> doorbell_;
  uint32_t produced_ = 0;
  uint32_t events_raised_ = 0;
  bool has_overrun_ = false;
};

}  // namespace wqekit::nic::efa
