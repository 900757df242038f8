#pragma once

#include <optional>

#include "nic/core/queue_pair.h"
#include "nic/efa/abi.h"
#include "nic/efa/descriptors.h"
#include "nic/kernel/context.h"
#include "nic/schedule/shuffle.h"

namespace wqekit::nic::efa {

class Card;

// A ring that libefa fills, and the doorbell in which it counts the entries that it has written.
template <typename Descriptor>
class WorkRing {
 public:
  // `bytes` is a power of two, or zero.
  WorkRing(Context& context, uint32_t bytes, uint8_t* doorbell)
      : depth(bytes / sizeof(Descriptor)),
        pages(context.MapPages(bytes == 0 ? 1 : bytes)),
        doorbell_(reinterpret_cast<uint32_t*>(doorbell)) {}

  // The load orders our reads of the entries after libefa's writes.
  uint16_t announced() const { return static_cast<uint16_t>(__atomic_load_n(doorbell_, __ATOMIC_ACQUIRE)); }
  uint16_t waiting() const { return static_cast<uint16_t>(announced() - taken_); }

  Descriptor Take() { return reinterpret_cast<const Descriptor*>(pages->data())[taken_++ & (depth - 1)]; }

  // libefa counts from zero again, and does not say so.
  void Reset() {
    __atomic_store_n(doorbell_, 0, __ATOMIC_RELAXED);
    taken_ = 0;
  }

  const uint32_t depth;
  const std::unique_ptr<Mapping> pages;

 private:
  uint32_t* const doorbell_;
  uint16_t taken_ = 0;
};

class QueuePair : public nic::QueuePair {
 public:
  // With a seed, requests leave in a shuffled order whatever the schedule.
  QueuePair(Card& card, Context& context, Setup setup, const abi::QpRequest& request, std::optional<uint64_t> seed);

  abi::QpReply Describe() const;

  // Schedules the queue pair if it has something new to send, and says whether it has.
  bool PollDoorbell();

  bool FetchSend(Work& work, bool header_only) override;
  bool FetchReceive(ReceiveWork& work) override;
  Verdict Admit(const Request& request) const override;

 private:
  void OnStateChange() override;
  void SetRetryPolicy();
  template <typename Descriptor>
  uint16_t Waiting(const WorkRing<Descriptor>& ring, Fault overrun);
  bool NextDescriptor(SendDescriptor& descriptor);
  CardStatus Parse(SendDescriptor& descriptor, Work& work) const;

  Card& card_;
  const std::unique_ptr<Mapping> doorbells_;
  WorkRing<SendDescriptor> send_ring_;
  WorkRing<ReceiveDescriptor> receive_ring_;
  uint16_t last_announced_ = 0;
  schedule::Shuffle<SendDescriptor> shuffle_;
};

}  // namespace wqekit::nic::efa
