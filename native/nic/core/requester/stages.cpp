#include "nic/core/hot.h"
#include "nic/core/ordering.h"
#include "nic/core/queue_pair.h"

namespace wqekit::nic {
namespace {

// Bounds on one turn, so that neither other queue pairs nor commands wait long.
constexpr int kActionsPerTurn = 64;
constexpr uint64_t kMaxInFlight = 128;

}  // namespace

Requester::Requester(QueuePair& qp)
    : qp_(qp),
      next_sequence_(qp.engine.NewSequenceBase()),
      awaited_sequence_(next_sequence_),
      remainder_sequence_(next_sequence_) {}

WQEKIT_HOT bool Requester::Run() {
  running_ = true;
  if (qp_.engine.scheduler.fetches_ahead()) {
    while (FetchRung()) continue;
  }
  int actions = 0;
  do {
    Retire();
  } while (actions++ < kActionsPerTurn && Advance());
  running_ = false;
  NoteWhetherWaiting();
  return actions > kActionsPerTurn;
}

void Requester::NoteWhetherWaiting() {
  const bool is_held_up = unsent_ != nullptr || visible_until_ > awaited_sequence_ || !postponed_.empty();
  const bool needs_answer = (in_flight() != 0 && is_held_up) || landing_ != nullptr;
  qp_.engine.answers_needed += needs_answer - std::exchange(needs_answer_, needs_answer);
}

bool Requester::Advance() {
  if (qp_.state() == IBV_QPS_ERR) return FlushOne();
  if (!postponed_.empty() && RunRemainder()) return true;
  if (waiting_) return false;
  if (overtaker_ != nullptr) return Overtake();
  if (unsent_ == nullptr && !FetchRung()) return false;
  Work& work = *unsent_;
  if (!work.all_sent && work.status == IBV_WC_SUCCESS && !Issue(work)) return false;
  if (waiting_ || unsent_ != &work) return true;
  // Nothing may overtake work that is going to stop the queue.
  if (work.status != IBV_WC_SUCCESS) return &work == undone_ && work.finished();
  if (work.all_sent) unsent_ = work.next;
  return true;
}

bool Requester::FlushOne() {
  Rewind();
  fails_on_timeout_ = nullptr;
  if (oldest_ == nullptr && !Fetch(true)) return false;
  oldest_->status = IBV_WC_WR_FLUSH_ERR;
  oldest_->vendor_status = 0;
  CompleteOldest();
  return true;
}

bool Requester::FetchRung() {
  Engine& engine = qp_.engine;
  return qp_.state() == IBV_QPS_RTS && !engine.scheduler.Holds(Stage::kFetch, qp_, nullptr) &&
         Fetch(engine.discarding());
}

bool Requester::Fetch(bool header_only) {
  Work& work = qp_.engine.AcquireWork();
  work.request.service = qp_.service();
  if (!qp_.FetchSend(work, header_only)) {
    qp_.engine.ReleaseWork(work);
    return false;
  }
  (newest_ == nullptr ? oldest_ : newest_->next) = &work;
  newest_ = &work;
  if (undone_ == nullptr) undone_ = &work;
  if (unsent_ == nullptr) unsent_ = &work;
  if (header_only) {
    work.all_sent = work.has_had_turn = true;
  } else {
    qp_.engine.observers.Tell(&Observer::OnFetch, qp_, work);
    qp_.engine.scheduler.Tell(&Policy::MakePlan, qp_, work);
  }
  return true;
}

bool Requester::Issue(Work& work) {
  if (!work.prepared) {
    if (MustWaitForEarlier(work)) return false;
    if (qp_.engine.scheduler.Holds(Stage::kGather, qp_, &work)) return ChooseOvertaker();
    Start(work);
    if (work.all_sent || work.status != IBV_WC_SUCCESS) return true;
  }
  return in_flight() < kMaxInFlight && SendFragment(work);
}

void Requester::AnnounceTurn(Work& work) {
  if (!std::exchange(work.has_had_turn, true)) qp_.engine.observers.Tell(&Observer::OnTurn, qp_, work);
}

void Requester::Start(Work& work) {
  AnnounceTurn(work);
  work.prepared = true;
  if (qp_.IsCancelled(work)) {
    work.status = IBV_WC_WR_FLUSH_ERR;
    return;
  }
  work.all_sent = work.request.operation == Operation::kLocal;
  if (!work.all_sent) work.status = Prepare(work);
  if (work.status != IBV_WC_SUCCESS) return;
  qp_.engine.scheduler.Tell(&Policy::OnStage, Stage::kGather, qp_, work);
  asked_if_relaxed_ = false;
  if (work.has_remainder() || !postponed_.empty()) Postpone(work);
  if (work.all_sent && !work.has_remainder()) work.status = qp_.RunLocal(work);
}

bool Requester::MustWaitForEarlier(const Work& work) const {
  if (&work == undone_) return false;
  if (!postponed_.empty() && MustWaitForPostponed(work)) return true;
  if (in_flight() == 0) return false;
  if (work.fence == Fence::kFull || work.request.operation == Operation::kLocal || asked_if_relaxed_) return true;
  // Whether a stream has failed is known only when all earlier work has been answered.
  if (work.stream != kNoStream) return true;
  // Responses keep their order only when they come from one responder.
  const Request& earlier = OldestInFlight()->request;
  return !IsConnected(qp_.service()) && (work.request.destination_qpn != earlier.destination_qpn ||
                                         !Names(work.request.destination, earlier.destination));
}

void Requester::RetireReleased() {
  if (!running_ && oldest_ != undone_) Retire();
}

void Requester::Retire() {
  while (oldest_ != nullptr) {
    while (undone_ != nullptr && undone_->status == IBV_WC_SUCCESS && undone_->finished()) undone_ = undone_->next;
    if (oldest_ != undone_) {
      // No hold may delay an error, or more work would run behind it.
      const bool failing = qp_.state() == IBV_QPS_ERR || (undone_ != nullptr && undone_->status != IBV_WC_SUCCESS);
      if (!failing && qp_.engine.scheduler.Holds(Stage::kComplete, qp_, oldest_)) return;
      CompleteOldest();
      continue;
    }
    if (!oldest_->finished()) return;
    AnnounceTurn(*oldest_);
    // The state changes first, so that a program which sees the completion also sees the error state.
    const bool fatal = !qp_.Survives(*oldest_);
    if (fatal && qp_.state() != IBV_QPS_ERR) qp_.MoveTo(IBV_QPS_ERR);
    CompleteOldest();
    if (!fatal) continue;
    // Only the first failure is a cause. Whatever follows it is flushed, even if it had finished.
    Rewind();
    for (Work* work = oldest_; work != nullptr; work = work->next) {
      work->status = IBV_WC_SUCCESS;
      work->all_sent = false;
    }
  }
}

void Requester::CompleteOldest() {
  Work& work = *oldest_;
  oldest_ = work.next;
  if (oldest_ == nullptr) newest_ = nullptr;
  if (undone_ == &work) undone_ = work.next;
  if (unsent_ == &work) unsent_ = work.next;
  if (fails_on_timeout_ == &work) fails_on_timeout_ = nullptr;
  if (overtaker_ == &work) overtaker_ = nullptr;
  if (work.has_remainder()) EndRemainder(work);
  bool reported = work.signaled;
  if (work.status != IBV_WC_SUCCESS) {
    reported = work.status != IBV_WC_WR_FLUSH_ERR || work.reports_flush;
    retries_used_ = rnr_retries_used_ = 0;
  }
  qp_.engine.observers.Tell(&Observer::OnRetire, qp_, work);
  if (reported && !qp_.setup.send_cq->CompleteSend(qp_, work)) qp_.Fail(IBV_EVENT_QP_FATAL);
  qp_.engine.CountFinished();
  qp_.engine.ReleaseWork(work);
}

void Requester::Reset() {
  while (oldest_ != nullptr) {
    Work& work = *oldest_;
    oldest_ = work.next;
    qp_.engine.ReleaseWork(work);
  }
  newest_ = undone_ = unsent_ = fails_on_timeout_ = landing_ = overtaker_ = nullptr;
  postponed_.clear();
  awaited_sequence_ = next_sequence_;
  retries_used_ = rnr_retries_used_ = 0;
  waiting_ = false;
  NoteWhetherWaiting();
}

}  // namespace wqekit::nic
