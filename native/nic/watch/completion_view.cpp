#include "nic/watch/completion_view.h"

#include <algorithm>

#include "nic/watch/regions.h"
#include "nic/watch/send_ledger.h"

namespace wqekit::nic::watch {
namespace {

// A veil costs some 10 microseconds. After the first 50,000 of a process, they take at most a tenth of the time.
constexpr Nanoseconds kVeilInterval = 100 * kMicrosecond;
constexpr Nanoseconds kVeilCredit = 50'000 * kVeilInterval;
// Bounds the memory of a queue that ignores overruns, and that nobody reads.
constexpr uint32_t kMaxHidden = 1 << 14;

Nanoseconds veils_paid_until = 0;

}  // namespace

void CompletionView::MakeRoom() {
  if (veil_.is_drawn() && cq_.produced() - hidden_from_ >= kMaxHidden) Reveal(false);
  // An overrun of the ring, or a consumer record that is never stored.
  const auto is_far_ahead = [this] { return IsBefore(seen_ + 2 * cq_.entries(), cq_.produced()); };
  if (poller_ != Poller::kLibrary || is_far_ahead()) CatchUp();
  if (is_far_ahead()) poller_ = Poller::kProgram;
}

void CompletionView::AddSend(SendLedger& sender, uint32_t counter) {
  const uint64_t end = sender.After(counter);
  if (!veil_.is_drawn()) sender.Complete(end, poller_ != Poller::kLibrary);
  Add({cq_.produced(), false, &sender.qp, end});
}

void CompletionView::AddReceive(SendLedger& sender, uint32_t counter) {
  Add({cq_.produced(), true, &sender.qp, sender.After(counter)});
}

void CompletionView::Add(const Mark& mark) {
  marks_.push_back(mark);
  if (poller_ == Poller::kProgram) CatchUp();
}

void CompletionView::Hide(Nanoseconds now) {
  if (veil_.is_drawn() || can_be_veiled_ == false || veils_paid_until > now + kVeilCredit) return;
  const Span pages = cq_.own_pages();
  // Another process may be the one that reads a shared ring.
  const auto is_private = [&] { return SharingAt(reinterpret_cast<uintptr_t>(pages.data)) == Sharing::kPrivate; };
  can_be_veiled_ =
      pages.size != 0 && (can_be_veiled_.has_value() || is_private()) && veil_.Draw(pages.data, pages.size);
  if (!veil_.is_drawn()) return;
  veils_paid_until = std::max(veils_paid_until, now) + kVeilInterval;
  hidden_from_ = cq_.produced();
  cq_.Withhold();
}

void CompletionView::Reveal(bool is_reading) {
  if (!veil_.is_drawn()) return;
  ledgers_.TakeUnmappings();
  // A finding may retire marks.
  std::vector<Mark> hidden;
  for (auto mark = marks_.rbegin(); mark != marks_.rend() && !IsBefore(mark->index, hidden_from_); ++mark) {
    const auto is_same = [&](const Mark& later) { return later.sender == mark->sender; };
    if (!mark->is_receive && std::none_of(hidden.begin(), hidden.end(), is_same)) hidden.push_back(*mark);
  }
  for (const Mark& mark : hidden) {
    SendLedger* sender = ledgers_.Find(mark.sender);
    if (sender != nullptr && mark.end > sender->begin()) sender->Complete(mark.end, is_reading);
  }
  Uncover();
  CatchUp();
}

void CompletionView::Uncover() {
  if (!veil_.is_drawn()) return;
  veil_.Lift();
  cq_.WriteWithheld();
}

void CompletionView::Audit() {
  if (hidden_from_ != cq_.produced()) veil_.Renew();
  CatchUp();
}

void CompletionView::OnPoll() {
  Reveal(true);
  CatchUp();
  if (poller_ == Poller::kUnknown) poller_ = Poller::kLibrary;
}

// ibv_poll_cq has stored the record by now. ibv_next_poll leaves that to ibv_end_poll.
void CompletionView::OnPolled(uint32_t count) {
  const uint32_t recorded = cq_.consumed();
  const uint32_t counted = IsBefore(cq_.produced(), seen_ + count) ? cq_.produced() : seen_ + count;
  Advance(IsBefore(counted, recorded) ? recorded : counted, true);
}

void CompletionView::CatchUp() {
  if (is_advancing_) return;
  if (poller_ != Poller::kProgram) {
    const uint32_t recorded = cq_.consumed();
    if (IsBefore(seen_, recorded) && poller_ == Poller::kUnknown) poller_ = Poller::kProgram;
    Advance(recorded, false);
  }
  if (poller_ == Poller::kProgram) Advance(veil_.is_drawn() ? hidden_from_ : cq_.produced() + 1, false);
}

void CompletionView::Advance(uint32_t index, bool proven) {
  // For a program that reads the ring itself, the index may be that of a CQE which never comes before a veil does.
  if (IsBefore(seen_, index) || poller_ == Poller::kProgram) seen_ = index;
  arrivals.Pass(seen_, proven);
  // A finding makes every view catch up, and this one must not then retire what it is inspecting.
  is_advancing_ = true;
  while (!marks_.empty() && IsBefore(marks_.front().index, seen_)) {
    Mark mark = marks_.front();
    marks_.pop_front();
    const auto continues = [&](const Mark& next) {
      return next.sender == mark.sender && next.is_receive == mark.is_receive;
    };
    for (; !marks_.empty() && IsBefore(marks_.front().index, seen_) && continues(marks_.front()); marks_.pop_front()) {
      mark = marks_.front();
    }
    SendLedger* sender = ledgers_.Find(mark.sender);
    // A ledger that is newer than the mark begins beyond its end.
    if (sender == nullptr || mark.end <= sender->begin()) continue;
    if (mark.is_receive) {
      sender->Answer(mark.end, proven);
    } else {
      if (proven) sender->Inspect(mark.end);
      sender->Retire(mark.end, proven);
    }
  }
  is_advancing_ = false;
}

}  // namespace wqekit::nic::watch
