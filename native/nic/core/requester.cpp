#include "nic/core/requester.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "nic/core/queue_pair.h"

namespace wqekit::nic {
namespace {

// Bounds on one turn, so that neither other queue pairs nor commands wait long.
constexpr int kActionsPerTurn = 64;
constexpr uint64_t kMaxInFlight = 128;
constexpr Nanoseconds kBusyLinkDelay = 20 * kMicrosecond;
constexpr uint8_t kEndlessRnrRetries = 7;

// InfiniBand's five-bit timer codes.
Nanoseconds AckTimeout(uint8_t code) { return Nanoseconds{4096} << (code % 32); }

Nanoseconds RnrDelay(uint8_t code) {
  constexpr Nanoseconds kUnit = 10 * kMicrosecond;
  // 1, 2, 3, 4, 6, 8, 12, 16 ... units. Code 0 is the longest, and continues the series as 32 would.
  const int step = code % 32 == 0 ? 32 : code % 32;
  if (step == 1) return kUnit;
  return (step % 2 == 0 ? 2 * kUnit : 3 * kUnit) << (step / 2 - 1);
}

bool IsConnected(Service service) {
  return service == Service::kRc || service == Service::kUc || service == Service::kXrcInitiator;
}

uint32_t LocalRightFor(Operation operation) {
  return Fetches(operation) ? uint32_t{IBV_ACCESS_LOCAL_WRITE} : kAccessLocalRead;
}

uint32_t FragmentAt(const Work& work, uint32_t offset) {
  return std::min(work.fragment_bytes, work.request.message_length - offset);
}

Status StatusOf(Verdict verdict) {
  switch (verdict) {
    case Verdict::kInvalidRequest:
    case Verdict::kLengthError:
      return IBV_WC_REM_INV_REQ_ERR;
    case Verdict::kAccessError:
      return IBV_WC_REM_ACCESS_ERR;
    case Verdict::kOperationError:
      return IBV_WC_REM_OP_ERR;
    case Verdict::kSourceFault:
      return IBV_WC_LOC_PROT_ERR;
    default:
      return IBV_WC_BAD_RESP_ERR;
  }
}

}  // namespace

Requester::Requester(QueuePair& qp)
    : qp_(qp), next_sequence_(qp.engine.NewSequenceBase()), awaited_sequence_(next_sequence_) {}

bool Requester::Run() {
  running_ = true;
  int actions = 0;
  do {
    Retire();
  } while (actions++ < kActionsPerTurn && Advance());
  running_ = false;
  return actions > kActionsPerTurn;
}

bool Requester::Advance() {
  if (qp_.state() == IBV_QPS_ERR) return FlushOne();
  if (waiting_) return false;
  if (unsent_ == nullptr && (qp_.state() != IBV_QPS_RTS || !Fetch(qp_.engine.discarding()))) return false;
  Work& work = *unsent_;
  if (!work.all_sent && work.status == IBV_WC_SUCCESS && !Issue(work)) return false;
  if (waiting_ || unsent_ != &work) return true;
  // Nothing may overtake work that is going to stop the queue.
  if (work.status != IBV_WC_SUCCESS) return &work == oldest_ && work.finished();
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

bool Requester::Fetch(bool header_only) {
  Work& work = qp_.engine.AcquireWork();
  if (!qp_.FetchSend(work, header_only)) {
    qp_.engine.ReleaseWork(work);
    return false;
  }
  (newest_ == nullptr ? oldest_ : newest_->next) = &work;
  newest_ = &work;
  if (unsent_ == nullptr) unsent_ = &work;
  if (header_only) {
    work.all_sent = true;
  } else {
    qp_.engine.observers.Tell(&Observer::OnFetch, qp_, work);
  }
  return true;
}

bool Requester::Issue(Work& work) {
  if (work.not_before != 0) {
    const Nanoseconds now = qp_.engine.clock.Now();
    const Nanoseconds delay = work.not_before - std::min(now, work.not_before);
    work.not_before = 0;
    Wait(delay, true);
    return false;
  }
  if (!work.prepared) {
    if (MustWaitForEarlier(work)) return false;
    work.prepared = true;
    if (qp_.IsCancelled(work)) {
      work.status = IBV_WC_WR_FLUSH_ERR;
      return true;
    }
    if (work.request.operation == Operation::kLocal) {
      work.status = qp_.RunLocal(work);
      work.all_sent = true;
      return true;
    }
    work.status = Prepare(work);
    if (work.status != IBV_WC_SUCCESS) return true;
  }
  return in_flight() < kMaxInFlight && SendFragment(work);
}

bool Requester::MustWaitForEarlier(const Work& work) const {
  if (&work == oldest_) return false;
  if (work.fenced || work.request.operation == Operation::kLocal) return true;
  // Responses keep their order only when they come from one responder.
  const Request& earlier = oldest_->request;
  return !IsConnected(qp_.service()) && (work.request.destination_qpn != earlier.destination_qpn ||
                                         !Names(work.request.destination, earlier.destination));
}

Status Requester::Prepare(Work& work) {
  Request& request = work.request;
  const uint32_t limit = qp_.service() == Service::kUd ? kMtuBytes : kMaxMessageBytes;
  if (work.segments.bytes() > limit) return IBV_WC_LOC_LEN_ERR;
  if (!work.segments.Check(qp_.adapter.keys, qp_.AccessorFor(LocalRightFor(request.operation)))) {
    return IBV_WC_LOC_PROT_ERR;
  }
  request.service = qp_.service();
  request.message_length = static_cast<uint32_t>(work.segments.bytes());
  request.source = qp_.port->address;
  request.source_qpn = qp_.number;
  if (IsConnected(qp_.service())) {
    request.destination = qp_.peer;
    request.destination_qpn = qp_.attributes.dest_qp_num;
    request.service_level = qp_.attributes.path.sl;
  }
  work.fragment_bytes = qp_.engine.FragmentBytesTo(request.destination);
  return IBV_WC_SUCCESS;
}

bool Requester::SendFragment(Work& work) {
  Request& request = work.request;
  request.offset = work.bytes_sent;
  request.length = FragmentAt(work, work.bytes_sent);
  Spans& spans = qp_.engine.requester_spans;
  spans.clear();
  if (!Fetches(request.operation) && !work.segments.Resolve(qp_.adapter.keys, qp_.AccessorFor(kAccessLocalRead),
                                                            request.offset, request.length, spans)) {
    work.status = IBV_WC_LOC_PROT_ERR;
    return true;
  }

  // A responder in this process answers before Send returns, so the fragment is counted first.
  const bool reliable = IsReliable(request.service);
  const bool is_oldest = reliable ? in_flight() == 0 : request.is_first();
  request.flags = is_oldest ? request.flags | Request::kOldest : request.flags & ~Request::kOldest;
  request.sequence = next_sequence_++;
  work.bytes_sent += request.length;
  work.all_sent = request.is_last();
  ++work.fragments_in_flight;
  const SendResult result = qp_.engine.Send(request, Payload(spans));

  if (!reliable && (result == SendResult::kSent || result == SendResult::kUnreachable)) {
    Acknowledge(work);
    return true;
  }
  if (result == SendResult::kSent) return true;

  --next_sequence_;
  --work.fragments_in_flight;
  work.bytes_sent = request.offset;
  work.all_sent = false;
  if (result == SendResult::kSourceFault) {
    work.status = IBV_WC_LOC_PROT_ERR;
  } else if (result == SendResult::kBusy && in_flight() == 0) {
    Wait(kBusyLinkDelay, false);
  } else if (in_flight() == 0) {
    Refuse(work, Verdict::kDropped, 0);
  } else {
    // The earlier requests are answered or reported lost, and either gives this one another turn.
    return false;
  }
  return true;
}

Work* Requester::OldestInFlight() const {
  Work* work = oldest_;
  while (work != nullptr && work->fragments_in_flight == 0) work = work->next;
  return work;
}

void Requester::OnResponse(const Response& response, Payload payload) {
  // Responses to requests that a rewind or a reset has given up fall outside this range.
  if (response.sequence - awaited_sequence_ >= in_flight()) return;
  Work* work = OldestInFlight();
  while (response.sequence != awaited_sequence_) {
    if (Fetches(work->request.operation)) work->status = IBV_WC_BAD_RESP_ERR;
    Acknowledge(*work);
    work = OldestInFlight();
  }
  if (response.verdict != Verdict::kAcknowledged) {
    Refuse(*work, response.verdict, response.rnr_timer);
  } else {
    if (Fetches(work->request.operation) && work->status == IBV_WC_SUCCESS) {
      work->status = StoreResult(*work, response, payload);
    }
    Acknowledge(*work);
  }
  if (running_) return;
  Retire();
  qp_.engine.Schedule(qp_);
}

void Requester::Acknowledge(Work& work) {
  work.bytes_acknowledged += FragmentAt(work, work.bytes_acknowledged);
  --work.fragments_in_flight;
  ++awaited_sequence_;
  retries_used_ = rnr_retries_used_ = 0;
}

Status Requester::StoreResult(Work& work, const Response& response, Payload payload) {
  const uint32_t length = FragmentAt(work, work.bytes_acknowledged);
  uint8_t result[sizeof(uint64_t)];
  const Span result_span{result, length};
  if (IsAtomic(work.request.operation)) {
    const auto narrow = static_cast<uint32_t>(response.atomic_result);
    const uint32_t word = work.result_is_big_endian ? htobe32(narrow) : narrow;
    const uint64_t wide = work.result_is_big_endian ? htobe64(response.atomic_result) : response.atomic_result;
    std::memcpy(result, &wide, sizeof wide);
    if (length == sizeof word) std::memcpy(result, &word, sizeof word);
    payload = Payload(result_span);
  } else if (payload.bytes() != length) {
    return IBV_WC_BAD_RESP_ERR;
  }

  const KeyTable& keys = qp_.adapter.keys;
  Spans& spans = qp_.engine.requester_spans;
  spans.clear();
  if (!work.segments.Resolve(keys, qp_.AccessorFor(IBV_ACCESS_LOCAL_WRITE), work.bytes_acknowledged, length, spans)) {
    return IBV_WC_LOC_PROT_ERR;
  }
  if (work.signaled && work.request.message_length <= work.completion_data_limit &&
      work.segments.HoldsPointers(keys, length)) {
    if (!IsWritable(Payload(spans))) return IBV_WC_LOC_PROT_ERR;
    spans.assign(1, {work.completion_data, length});
    work.completion_data_bytes = length;
  }
  const CopyResult copied = Copy(Payload(spans), payload);
  if (copied == CopyResult::kDone) return IBV_WC_SUCCESS;
  return copied == CopyResult::kSourceFault ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR;
}

// A responder drops everything that follows a request which it refused.
void Requester::Refuse(Work& work, Verdict verdict, uint8_t rnr_timer) {
  Rewind();
  work.verdict = verdict;
  if (work.status != IBV_WC_SUCCESS) return;
  if (verdict == Verdict::kDropped) {
    RetryAfterTimeout(work);
  } else if (verdict == Verdict::kReceiverNotReady) {
    RetryAfterRnr(work, rnr_timer);
  } else {
    work.status = StatusOf(verdict);
  }
}

void Requester::RetryAfterTimeout(Work& work) {
  const Attributes& attributes = qp_.attributes;
  // A timeout of 0 never ends. Trying again now and then lets a late peer still be reached.
  constexpr uint8_t kPatientTimeout = 14;
  if (attributes.timeout == 0) return Wait(AckTimeout(kPatientTimeout), false);
  if (retries_used_++ >= attributes.retry_cnt) {
    if (qp_.engine.stepping()) {
      work.status = IBV_WC_RETRY_EXC_ERR;
      return;
    }
    fails_on_timeout_ = &work;
  }
  Wait(AckTimeout(attributes.timeout), true);
}

void Requester::RetryAfterRnr(Work& work, uint8_t rnr_timer) {
  const bool endless = qp_.attributes.rnr_retry == kEndlessRnrRetries;
  if (endless || rnr_retries_used_++ < qp_.attributes.rnr_retry) return Wait(RnrDelay(rnr_timer), !endless);
  work.status = IBV_WC_RNR_RETRY_EXC_ERR;
}

void Requester::Rewind() {
  if (in_flight() == 0) return;
  unsent_ = OldestInFlight();
  for (Work* work = unsent_; work != nullptr; work = work->next) {
    if (work->fragments_in_flight == 0) continue;
    work->fragments_in_flight = 0;
    work->bytes_sent = work->bytes_acknowledged;
    work->all_sent = false;
  }
  awaited_sequence_ = next_sequence_;
}

void Requester::Wait(Nanoseconds delay, bool bounded) {
  waiting_ = true;
  qp_.engine.ScheduleAt(qp_, qp_.engine.clock.Now() + delay, bounded);
}

void Requester::OnTimer() {
  waiting_ = false;
  if (fails_on_timeout_ != nullptr) fails_on_timeout_->status = IBV_WC_RETRY_EXC_ERR;
  fails_on_timeout_ = nullptr;
}

// What was in flight may have run, so sending it again could run it twice.
void Requester::OnPeerLost(uint32_t node) {
  Work* work = OldestInFlight();
  if (work == nullptr || NodeOf(work->request.destination) != node) return;
  Rewind();
  work->verdict = Verdict::kDropped;
  work->status = IBV_WC_RETRY_EXC_ERR;
  qp_.engine.Schedule(qp_);
}

void Requester::Retire() {
  while (oldest_ != nullptr && oldest_->finished()) {
    const bool failed = oldest_->status != IBV_WC_SUCCESS;
    // The state changes first, so that a program which sees the completion also sees the error state.
    const bool fatal = failed && !qp_.Survives(*oldest_);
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
  if (unsent_ == &work) unsent_ = work.next;
  if (fails_on_timeout_ == &work) fails_on_timeout_ = nullptr;
  bool reported = work.signaled;
  if (work.status != IBV_WC_SUCCESS) {
    reported = work.status != IBV_WC_WR_FLUSH_ERR || work.reports_flush;
    retries_used_ = rnr_retries_used_ = 0;
  }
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
  newest_ = unsent_ = fails_on_timeout_ = nullptr;
  awaited_sequence_ = next_sequence_;
  retries_used_ = rnr_retries_used_ = 0;
  waiting_ = false;
}

}  // namespace wqekit::nic
