#include "nic/mlx5/doorbell_page.h"

#include <algorithm>
#include <cstring>

#include "nic/core/hot.h"
#include "nic/core/report.h"
#include "nic/mlx5/card.h"
#include "nic/mlx5/completion_queue.h"
#include "nic/mlx5/queue_pair.h"

namespace wqekit::nic::mlx5 {
namespace {

constexpr size_t kSendSlots[kSendSlotCount] = {0x800, 0x900, 0xa00, 0xb00};
// Not zero, since the first bytes of a malformed WQE may well be.
constexpr uint64_t kSilence = 0x7b5d'91c3'e46f'28a7;
// Unlike any 16-bit counter.
constexpr uint32_t kNothingSeen = UINT32_MAX;

bool Names(uint64_t doorbell, const QueuePair& qp) {
  mlx5_wqe_ctrl_seg control{};
  std::memcpy(&control, &doorbell, sizeof doorbell);
  return ControlOf(control).qpn == qp.number;
}

}  // namespace

bool ReadRecord(const uint32_t* word, uint32_t& value) {
  return Guarded([&] { value = LoadRecord(word); });
}

uint32_t* RecordAt(uint64_t address) {
  Require(address % sizeof(uint32_t) == 0);
  Require(IsMapped(address, 2 * sizeof(uint32_t)), EFAULT);
  return reinterpret_cast<uint32_t*>(HostPointer(address));
}

DoorbellPage::DoorbellPage(Card& card, Context& context)
    : card_(card),
      entry_(card.pages, this),
      mapping_(context.MapPages(static_cast<size_t>(getpagesize()))),
      trap_(card, mapping_->data()) {
  for (const size_t offset : kSendSlots) *SlotAt(offset) = kSilence;
  *SlotAt(MLX5_CQ_DOORBELL) = kSilence;
}

void DoorbellPage::Attach(QueuePair& qp, const uint32_t* send_record) {
  senders_.push_back({send_record, kNothingSeen, &qp});
  trap_.Enlist();
  UpdatePolling();
}

void DoorbellPage::Detach(const QueuePair& qp) {
  const auto is_this = [&qp](const Sender& sender) { return sender.qp == &qp; };
  senders_.erase(std::remove_if(senders_.begin(), senders_.end(), is_this), senders_.end());
  UpdatePolling();
}

void DoorbellPage::Resynchronize(const QueuePair& qp) {
  for (Sender& sender : senders_) {
    if (sender.qp == &qp) sender.seen = kNothingSeen;
  }
}

void DoorbellPage::Attach(CompletionQueue& cq) {
  armable_.push_back(&cq);
  UpdatePolling();
}

void DoorbellPage::Detach(const CompletionQueue& cq) {
  armable_.erase(std::remove(armable_.begin(), armable_.end(), &cq), armable_.end());
  UpdatePolling();
}

void DoorbellPage::UpdatePolling() {
  const bool in_use = !senders_.empty() || !armable_.empty();
  if (std::exchange(polled_, in_use) != in_use) card_.SetPolled(*this, in_use);
}

uint64_t DoorbellPage::TakeSlot(size_t offset) {
  uint64_t* slot = SlotAt(offset);
  if (__atomic_load_n(slot, __ATOMIC_RELAXED) == kSilence) return kSilence;
  return __atomic_exchange_n(slot, kSilence, __ATOMIC_SEQ_CST);
}

WQEKIT_HOT bool DoorbellPage::Poll() {
  bool rung = false;
  Doorbells doorbells;
  for (size_t slot = 0; slot < kSendSlotCount; ++slot) {
    doorbells[slot] = TakeSlot(kSendSlots[slot]);
    if (doorbells[slot] == kSilence) continue;
    rung = true;
    if (!card_.engine.observers.empty()) ShowToObserver(doorbells[slot]);
  }
  if (rung) {
    trap_.OnRung();
    WakeSenders(doorbells);
  }
  if (TakeSlot(MLX5_CQ_DOORBELL) == kSilence) return rung;
  for (CompletionQueue* cq : armable_) cq->OnArmDoorbell();
  return true;
}

void DoorbellPage::WakeSenders(const Doorbells& taken) {
  moved_.clear();
  // Volatile, so that after a fault the walk goes on from the record that has gone.
  volatile size_t resume_at = 0;
  const auto walk = [&] {
    for (size_t index = resume_at; index < senders_.size(); ++index) {
      resume_at = index + 1;
      const auto counter = static_cast<uint16_t>(LoadRecord(senders_[index].record));
      if (counter != senders_[index].seen) moved_.push_back({&senders_[index], counter});
    }
  };
  while (!Guarded(walk)) continue;
  if (moved_.size() > 1) SortAsRung(taken);
  for (const auto& [sender, counter] : moved_) {
    if (sender->qp->OnDoorbell(counter)) sender->seen = counter;
  }
}

// As far as the page can tell: first those whose doorbells were overwritten, then those that the doorbells taken name,
// and then those that have been rung since.
void DoorbellPage::SortAsRung(const Doorbells& taken) {
  Doorbells since;
  for (size_t slot = 0; slot < kSendSlotCount; ++slot) {
    since[slot] = __atomic_load_n(SlotAt(kSendSlots[slot]), __ATOMIC_RELAXED);
  }
  const auto move_to_back = [this](uint64_t doorbell) {
    const auto is_named = [doorbell](const Moved& moved) { return Names(doorbell, *moved.sender->qp); };
    const auto named = doorbell == kSilence ? moved_.end() : std::find_if(moved_.begin(), moved_.end(), is_named);
    if (named != moved_.end()) std::rotate(named, named + 1, moved_.end());
  };
  for (const uint64_t doorbell : taken) move_to_back(doorbell);
  for (const uint64_t doorbell : since) move_to_back(doorbell);
}

void DoorbellPage::ShowToObserver(uint64_t doorbell) const {
  mlx5_wqe_ctrl_seg control{};
  std::memcpy(&control, &doorbell, sizeof doorbell);
  const Control named = ControlOf(control);
  auto* qp = static_cast<QueuePair*>(card_.queue_pairs.Find(named.qpn));
  if (qp != nullptr && qp->rings().page.get() == this) return qp->AuditDoorbell(named);
  if (qp != nullptr && qp->rings().is_devx) return qp->AuditOtherPage(*this);
  // A doorbell that is written as two halves may be seen before the one that has the number.
  if (doorbell >> 32 == kSilence >> 32) return;
  const auto is_on_page = [this](uint32_t qpn) {
    return std::any_of(senders_.begin(), senders_.end(),
                       [qpn](const Sender& sender) { return sender.qp->number == qpn; });
  };
  // Each word in host order, or all eight bytes.
  const bool is_swapped = is_on_page(control.qpn_ds >> 8) || is_on_page(control.opmod_idx_opcode >> 8);
  Report("stray-doorbell")
      .On(card_)
      .Site(card_.engine.sites.ringing)
      .Number("qpn", named.qpn)
      .Number("swapped", is_swapped)
      .Send();
}

}  // namespace wqekit::nic::mlx5
