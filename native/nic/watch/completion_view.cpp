#include "nic/watch/completion_view.h"

#include "nic/watch/send_ledger.h"

namespace wqekit::nic::watch {
namespace {

// The counters have 24 bits.
bool IsBefore(uint32_t one, uint32_t other) { return static_cast<int32_t>((one - other) << 8) < 0; }

}  // namespace

void CompletionView::AddSend(SendLedger& sender, uint32_t counter) {
  const uint64_t end = sender.After(counter);
  // From now on a program that reads the ring itself is free to change them.
  if (poller_ != Poller::kLibrary) sender.InspectIncomplete(end);
  sender.Complete(end);
  Add({cq_.produced(), false, &sender.qp, end});
}

void CompletionView::AddReceive(SendLedger& sender, uint32_t counter) {
  Add({cq_.produced(), true, &sender.qp, sender.After(counter)});
}

void CompletionView::Add(const Mark& mark) {
  marks_.push_back(mark);
  // An overrun of the ring, or a consumer record that is never stored.
  if (marks_.size() > 2 * cq_.entries()) poller_ = Poller::kProgram;
  if (poller_ != Poller::kLibrary) CatchUp();
}

void CompletionView::OnPoll() {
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
  if (poller_ == Poller::kProgram) Advance(cq_.produced() + 1, false);
}

void CompletionView::Advance(uint32_t index, bool proven) {
  if (IsBefore(seen_, index)) seen_ = index;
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
