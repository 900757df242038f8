#include <endian.h>

#include <algorithm>
#include <cstring>

#include "nic/core/hot.h"
#include "nic/core/ordering.h"
#include "nic/core/queue_pair.h"

namespace wqekit::nic {
namespace {

constexpr Nanoseconds kBusyLinkDelay = 20 * kMicrosecond;
constexpr Nanoseconds kLongerThanAnyHold = 500 * kMillisecond;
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

Status Requester::Prepare(Work& work) {
  Request& request = work.request;
  const uint32_t limit = qp_.service() == Service::kUd ? kMtuBytes : kMaxMessageBytes;
  if (work.segments.bytes() > limit) return IBV_WC_LOC_LEN_ERR;
  request.message_length = static_cast<uint32_t>(work.segments.bytes());
  request.source = qp_.port->address;
  request.source_qpn = qp_.number;
  if (IsConnected(qp_.service())) {
    request.destination = qp_.peer;
    request.destination_qpn = qp_.attributes.dest_qp_num;
    request.service_level = qp_.attributes.path.sl;
  }
  work.fragment_bytes = qp_.engine.FragmentBytesTo(request.destination);
  // A ConnectX looks at the keys of a read or an atomic only when the response comes. Those of a message that leaves in
  // one piece are checked as it is gathered.
  const bool is_one_piece = request.message_length <= work.fragment_bytes && !work.has_remainder();
  const bool checks_now = Fetches(request.operation) ? qp_.service() == Service::kSrd : !is_one_piece;
  if (checks_now && !work.segments.Check(qp_.adapter.keys, qp_.AccessorFor(LocalRightFor(request.operation)))) {
    return IBV_WC_LOC_PROT_ERR;
  }
  return IBV_WC_SUCCESS;
}

WQEKIT_HOT bool Requester::SendFragment(Work& work) {
  Request& request = work.request;
  request.offset = work.bytes_sent;
  request.length = FragmentAt(work, work.bytes_sent);
  if (!Gather(work, request.offset, request.length)) {
    work.status = IBV_WC_LOC_PROT_ERR;
    return true;
  }

  // A responder in this process answers before Send returns, so the fragment is counted first.
  const bool reliable = IsReliable(request.service);
  const bool is_oldest = reliable ? in_flight() == 0 : request.is_first();
  request.flags = is_oldest ? request.flags | Request::kOldest : request.flags & ~Request::kOldest;
  request.sequence = next_sequence_++;
  if (work.signaled || Fetches(request.operation)) visible_until_ = next_sequence_;
  work.bytes_sent += request.length;
  work.all_sent = request.is_last();
  ++work.fragments_in_flight;
  const SendResult result = qp_.engine.Send(request, Payload(qp_.engine.requester_spans));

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
    WaitForRoom();
  } else if (in_flight() == 0) {
    Refuse(work, Verdict::kDropped, 0);
  } else {
    // The earlier requests are answered or reported lost, and either gives this one another turn.
    return false;
  }
  return true;
}

// Leaves the source's memory in `requester_spans`.
bool Requester::Gather(const Work& work, uint32_t offset, uint32_t length) {
  Spans& spans = qp_.engine.requester_spans;
  spans.clear();
  return Fetches(work.request.operation) ||
         work.segments.Resolve(qp_.adapter.keys, qp_.AccessorFor(kAccessLocalRead), offset, length, spans);
}

Work* Requester::OldestInFlight() const {
  Work* work = undone_;
  while (work != nullptr && work->fragments_in_flight == 0) work = work->next;
  return work;
}

WQEKIT_HOT void Requester::OnResponse(const Response& response, Payload payload) {
  if (response.is_for_remainder) {
    TakeRemainderResponse(response, payload);
  } else {
    TakeResponse(response, payload);
  }
  if (running_) return;
  Retire();
  qp_.engine.Schedule(qp_);
}

void Requester::TakeResponse(const Response& response, Payload payload) {
  // Responses to requests that a rewind or a reset has given up fall outside this range.
  if (response.sequence - awaited_sequence_ >= in_flight()) return;
  Work* work = OldestInFlight();
  while (response.sequence != awaited_sequence_) {
    if (Fetches(work->request.operation)) work->status = IBV_WC_BAD_RESP_ERR;
    Acknowledge(*work);
    work = OldestInFlight();
  }
  if (response.verdict != Verdict::kAcknowledged) return Refuse(*work, response.verdict, response.rnr_timer);
  if (Fetches(work->request.operation) && work->status == IBV_WC_SUCCESS) {
    const uint32_t offset = work->bytes_acknowledged;
    work->status = StoreResult(*work, offset, FragmentAt(*work, offset), response, payload);
  }
  Acknowledge(*work);
  const bool has_landed = work->all_sent && work->fragments_in_flight == 0 && !TakesEffectLater(*work);
  if ((work->request.flags & Request::kOnlyIfRelaxed) && has_landed) AnnouncePassing(*work);
}

void Requester::Acknowledge(Work& work) {
  work.bytes_acknowledged += FragmentAt(work, work.bytes_acknowledged);
  --work.fragments_in_flight;
  ++awaited_sequence_;
  retries_used_ = rnr_retries_used_ = 0;
}

Status Requester::StoreResult(Work& work, uint32_t offset, uint32_t length, const Response& response, Payload payload) {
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
  if (!work.segments.Resolve(keys, qp_.AccessorFor(IBV_ACCESS_LOCAL_WRITE), offset, length, spans)) {
    return IBV_WC_LOC_PROT_ERR;
  }
  const bool in_completion = work.signaled && length == work.request.message_length &&
                             length <= work.completion_data_limit && work.segments.HoldsPointers(keys, length);
  qp_.engine.observers.Tell(&Observer::OnPlace, Payload(spans), in_completion);
  if (in_completion) {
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
  if (verdict == Verdict::kStrictKey && (work.request.flags & Request::kOnlyIfRelaxed)) return KeepInOrder(work);
  RetryOrFail(work, verdict, rnr_timer);
}

void Requester::RetryOrFail(Work& work, Verdict verdict, uint8_t rnr_timer) {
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
  const bool was_overtaking = std::exchange(overtaker_, nullptr) != nullptr;
  if (in_flight() == 0) return;
  if (!was_overtaking) unsent_ = OldestInFlight();
  for (Work* work = unsent_; work != nullptr; work = work->next) {
    if (work->fragments_in_flight == 0) continue;
    work->fragments_in_flight = 0;
    work->bytes_sent = work->bytes_acknowledged;
    work->all_sent = false;
  }
  awaited_sequence_ = next_sequence_;
}

void Requester::WaitForRoom() { Wait(kBusyLinkDelay, false); }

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
  const auto fail = [this](Work& work) {
    work.verdict = Verdict::kDropped;
    // A card would go on retrying for a while, in which what the schedule holds on other queue pairs would complete.
    if (qp_.engine.scheduler.schedule() != nullptr && fails_on_timeout_ == nullptr) {
      fails_on_timeout_ = &work;
      return Wait(kLongerThanAnyHold, true);
    }
    work.status = IBV_WC_RETRY_EXC_ERR;
    qp_.engine.Schedule(qp_);
  };
  if (landing_ != nullptr && NodeOf(landing_->request.destination) == node) fail(*std::exchange(landing_, nullptr));
  Work* work = OldestInFlight();
  if (work == nullptr || NodeOf(work->request.destination) != node) return;
  Rewind();
  fail(*work);
}

}  // namespace wqekit::nic
