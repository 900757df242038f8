// A UAR page. In plain memory doorbells overwrite each other, so any write wakes every queue on the page,
// and each queue's own doorbell record says how much there is to do.
#pragma once

#include <array>
#include <vector>

#include "nic/hooks/trap.h"
#include "nic/kernel/context.h"

namespace wqekit::nic::mlx5 {

class Card;
class CompletionQueue;
class QueuePair;

// Two BlueFlame registers, each of two halves that are used in turn.
constexpr uint32_t kBlueFlameRegisterBytes = 512;
constexpr size_t kSendSlotCount = 4;

// Call it inside the guard.
inline uint32_t LoadRecord(const uint32_t* word) { return be32toh(__atomic_load_n(word, __ATOMIC_ACQUIRE)); }

// False if the memory has gone.
bool ReadRecord(const uint32_t* word, uint32_t& value);

// Checks that a doorbell record of two words is there.
uint32_t* RecordAt(uint64_t address);

class DoorbellPage : public Resource {
 public:
  DoorbellPage(Card& card, Context& context);

  uint32_t number() const { return entry_.number; }
  const Mapping& mapping() const { return *mapping_; }

  void Attach(QueuePair& qp, const uint32_t* send_record);
  void Detach(const QueuePair& qp);
  // Makes the next doorbell reach a queue pair whose counters were set by other means.
  void Resynchronize(const QueuePair& qp);
  void Attach(CompletionQueue& cq);
  void Detach(const CompletionQueue& cq);

  // Lets the page be trapped although no queue pair is attached to it.
  void EnlistForTrap() { trap_.Enlist(); }

  // Says whether anything had been written.
  bool Poll();

 private:
  // Packed together, so that waking a crowded page reads little more than the records themselves.
  struct Sender {
    const uint32_t* record;
    uint32_t seen;
    QueuePair* qp;
  };

  // A sender whose record has a new counter.
  struct Moved {
    Sender* sender;
    uint16_t counter;
  };

  using Doorbells = std::array<uint64_t, kSendSlotCount>;

  uint64_t* SlotAt(size_t offset) const { return reinterpret_cast<uint64_t*>(mapping_->data() + offset); }
  uint64_t TakeSlot(size_t offset);
  void WakeSenders(const Doorbells& taken);
  void SortAsRung(const Doorbells& taken);
  void ShowToObserver(uint64_t doorbell) const;
  void UpdatePolling();

  Card& card_;
  const NumberTable<DoorbellPage>::Entry entry_;
  std::unique_ptr<Mapping> mapping_;
  hooks::TrappablePage trap_;
  std::vector<Sender> senders_;
  std::vector<CompletionQueue*> armable_;
  // Kept between polls, so that they allocate nothing.
  std::vector<Moved> moved_;
  bool polled_ = false;
};

}  // namespace wqekit::nic::mlx5
