// A card has the responder check each request in order, and may move the data afterwards. So postponed work still
// sends a request in sequence, which leaves out the first `plan.bytes` of the message and may well be empty. Those
// bytes, the remainder, follow out of sequence. No responder keeps anything meanwhile, so this works across processes.
#include <algorithm>
#include <cstring>

#include "nic/core/ordering.h"
#include "nic/core/queue_pair.h"

namespace wqekit::nic {
namespace {

using Remainder = Plan::Remainder;

// Bounds on how far out of order a queue gets, which keep every walk here short.
constexpr size_t kMaxPostponed = 16;
constexpr int kMaxOvertaken = 16;

bool Fetches(const Work& work) { return Fetches(work.request.operation); }

// A read may not pass a read, but it can be sent and then wait its turn.
bool QueuesBehind(const Work& earlier, const Work& later) {
  return Fetches(earlier) && Fetches(later) && later.fence != Fence::kFull && !MayPass(earlier, later);
}

// Whether `later` may start if its key turns out to be relaxed, and not otherwise.
bool NeedsRelaxedKey(const Work& earlier, const Work& later) {
  return earlier.plan.remainder == Remainder::kRelaxedData && !MayPass(earlier, later) && MayPass(earlier, later, true);
}

uint32_t RemainderFragment(const Work& work) {
  return std::min(work.fragment_bytes, work.plan.bytes - work.remainder_bytes_done);
}

}  // namespace

bool Requester::MustWaitForPostponed(const Work& work) const {
  if (postponed_.size() == kMaxPostponed) return true;
  size_t reads = 0;
  for (const Work* earlier : postponed_) {
    if (earlier->plan.remainder == Remainder::kRereading) {
      if (work.fence == Fence::kFull || work.request.operation == Operation::kLocal) return true;
      continue;
    }
    const bool may_start = MayPass(*earlier, work) || QueuesBehind(*earlier, work) ||
                           (NeedsRelaxedKey(*earlier, work) && !work.has_strict_key);
    if (!earlier->plan.passable || !may_start) return true;
    reads += Fetches(*earlier);
  }
  return Fetches(work) && reads != 0 && reads >= qp_.attributes.max_rd_atomic;
}

void Requester::Postpone(Work& work) {
  Plan& plan = work.plan;
  asked_if_relaxed_ = plan.remainder == Remainder::kRelaxedData;
  for (const Work* earlier : postponed_) {
    if (!TakesEffectLater(*earlier)) continue;
    asked_if_relaxed_ |= NeedsRelaxedKey(*earlier, work);
    if (QueuesBehind(*earlier, work)) {
      plan.remainder = Remainder::kData;
      plan.bytes = work.request.message_length;
      plan.passable = true;
    }
  }
  if (asked_if_relaxed_) work.request.flags |= Request::kOnlyIfRelaxed;
  if (!TakesEffectLater(work) && !asked_if_relaxed_) AnnouncePassing(work);
  if (!work.has_remainder()) return;
  work.bytes_sent = work.bytes_acknowledged = plan.bytes;
  postponed_.push_back(&work);
}

void Requester::AnnouncePassing(const Work& work) const {
  for (const Work* earlier : postponed_) {
    if (earlier == &work) break;
    if (TakesEffectLater(*earlier)) qp_.engine.scheduler.Tell(&Policy::OnPassing, qp_, *earlier, work);
  }
}

// Takes the answer to Request::kOnlyIfRelaxed.
void Requester::KeepInOrder(Work& work) {
  EndRemainder(work);
  work.plan.bytes = work.bytes_sent = work.bytes_acknowledged = 0;
  work.request.flags &= ~Request::kOnlyIfRelaxed;
  work.has_strict_key = true;
  work.prepared = false;
}

bool Requester::RunRemainder() {
  for (Work* work : postponed_) {
    if (work->status != IBV_WC_SUCCESS || !work->all_sent || work->fragments_in_flight != 0) continue;
    if (work->plan.poisons) Poison(*work);
    const Remainder remainder = work->plan.remainder;
    const bool sends = remainder == Remainder::kData || remainder == Remainder::kRelaxedData;
    if ((sends && (landing_ != nullptr || fails_on_timeout_ == work)) || !IsNextToLand(*work)) continue;
    if (waiting_ && work->remainder_refused) continue;
    const Stage stage = remainder == Remainder::kRereading ? Stage::kRespond : Stage::kScatter;
    if (work->remainder_bytes_done == 0) {
      if (qp_.engine.scheduler.Holds(stage, qp_, work)) continue;
      qp_.engine.scheduler.Tell(&Policy::OnStage, stage, qp_, *work);
      if (stage == Stage::kScatter) AnnouncePassing(*work);
    }
    if (sends) {
      SendRemainder(*work);
      return true;
    }
    if (remainder == Remainder::kLocalOperation) {
      work->status = qp_.RunLocal(*work);
    } else if (!Gather(*work, 0, work->request.message_length) || !IsReadable(Payload(qp_.engine.requester_spans))) {
      // The peer drops a duplicate, so all that shows of a retransmission is a source that has gone.
      work->status = IBV_WC_LOC_PROT_ERR;
    }
    EndRemainder(*work);
    return true;
  }
  return false;
}

bool Requester::IsNextToLand(const Work& work) const {
  const auto position = std::find(postponed_.begin(), postponed_.end(), &work);
  return std::none_of(postponed_.begin(), position, [&](const Work* earlier) { return QueuesBehind(*earlier, work); });
}

void Requester::Poison(Work& work) {
  work.plan.poisons = false;
  Spans& spans = qp_.engine.requester_spans;
  spans.clear();
  if (!work.segments.Resolve(qp_.adapter.keys, qp_.AccessorFor(IBV_ACCESS_LOCAL_WRITE), 0, work.plan.bytes, spans)) {
    return;
  }
  qp_.engine.observers.Tell(&Observer::OnPlace, Payload(spans), false);
  Guarded([&] {
    for (const Span& span : spans) std::memset(span.data, Plan::kPoison, span.size);
  });
}

void Requester::SendRemainder(Work& work) {
  Request request = work.request;
  request.flags = Request::kRemainder;
  request.sequence = ++remainder_sequence_;
  request.offset = work.remainder_bytes_done;
  request.length = RemainderFragment(work);
  if (!Gather(work, request.offset, request.length)) {
    work.status = IBV_WC_LOC_PROT_ERR;
    return;
  }
  landing_ = &work;
  work.remainder_refused = false;
  const SendResult result = qp_.engine.Send(request, Payload(qp_.engine.requester_spans));
  if (result == SendResult::kSent) return;
  landing_ = nullptr;
  work.remainder_refused = true;
  if (result == SendResult::kBusy) return WaitForRoom();
  RetryOrFail(work, result == SendResult::kSourceFault ? Verdict::kSourceFault : Verdict::kDropped, 0);
}

void Requester::TakeRemainderResponse(const Response& response, Payload payload) {
  if (landing_ == nullptr || response.sequence != remainder_sequence_) return;
  Work& work = *std::exchange(landing_, nullptr);
  work.remainder_refused = response.verdict != Verdict::kAcknowledged;
  if (work.remainder_refused) return RetryOrFail(work, response.verdict, response.rnr_timer);
  const uint32_t length = RemainderFragment(work);
  if (Fetches(work)) work.status = StoreResult(work, work.remainder_bytes_done, length, response, payload);
  work.remainder_bytes_done += length;
  if (work.remainder_bytes_done == work.plan.bytes) EndRemainder(work);
}

void Requester::EndRemainder(Work& work) {
  work.plan.remainder = Remainder::kNone;
  if (landing_ == &work) landing_ = nullptr;
  postponed_.erase(std::remove(postponed_.begin(), postponed_.end(), &work), postponed_.end());
}

// While `unsent_` is held, looks behind it for a message that travels apart from everything that it would overtake.
bool Requester::ChooseOvertaker() {
  if (!unsent_->plan.gives_way || in_flight() != 0 || !postponed_.empty()) return false;
  int distance = 0;
  for (Work* work = unsent_; work != nullptr && distance++ < kMaxOvertaken; work = work->next) {
    if (work->status != IBV_WC_SUCCESS || work->fence != Fence::kNone) return false;
    const Work* earlier = unsent_;
    while (earlier != work && (earlier->all_sent || TravelApart(*earlier, *work))) earlier = earlier->next;
    if (earlier != work || work == unsent_ || work->all_sent) continue;
    if (!work->prepared) {
      if (qp_.engine.scheduler.Holds(Stage::kGather, qp_, work)) continue;
      qp_.engine.scheduler.Tell(&Policy::OnPassing, qp_, *unsent_, *work);
      work->plan.remainder = Remainder::kNone;
      Start(*work);
    }
    overtaker_ = work;
    return true;
  }
  return false;
}

// Responses are matched to work in the queue's order, so nothing else is sent until the overtaker has been answered.
bool Requester::Overtake() {
  Work& work = *overtaker_;
  if (!work.all_sent && work.status == IBV_WC_SUCCESS) return SendFragment(work);
  if (in_flight() != 0) return false;
  overtaker_ = nullptr;
  return true;
}

}  // namespace wqekit::nic
