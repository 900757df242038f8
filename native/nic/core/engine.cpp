#include "nic/core/engine.h"

#include <algorithm>

#include "nic/core/adapter.h"
#include "nic/core/hot.h"
#include "nic/core/queue_pair.h"
#include "nic/core/unmodelled.h"

namespace wqekit::nic {
namespace {

constexpr Nanoseconds kAuditInterval = 250 * kMillisecond;
// So that what lasts for a time, such as a cut link, ends even when no timer is running.
constexpr Nanoseconds kShortestStep = kMillisecond;
constexpr size_t kMaxSpareWork = 256;
constexpr int kSequenceBits = 40;

template <typename T, typename Predicate>
void EraseIf(std::vector<T>& items, Predicate predicate) {
  items.erase(std::remove_if(items.begin(), items.end(), predicate), items.end());
}

}  // namespace

WQEKIT_HOT bool Engine::RunPass() {
  if (scheduler.next_release() != kNever) scheduler.Release(clock.Now());
  bool active = Poll();
  if (!timers_.empty()) ExpireTimers(clock.Now(), false);
  // A retry that is refused again is not activity, or a missing receive would keep the device spinning.
  const uint64_t finished_before = finished_;
  RunReady();
  active |= finished_ != finished_before || !ready_.empty();
  if (!observers.empty()) {
    const Nanoseconds now = clock.Now();
    if (now >= next_audit_) {
      next_audit_ = now + kAuditInterval;
      Audit();
    }
    observers.Tell(&Observer::OnPass, now);
  }
  return active;
}

WQEKIT_HOT uint64_t Engine::Step(StepOptions options) {
  const uint64_t finished_before = finished_;
  stepping_ = true;
  discarding_ = options.discard;
  if (clock.stopped() && !options.once) clock.AdvanceTo(clock.Now() + kShortestStep);
  if (!timers_.empty()) ExpireTimers(kNever, false);
  Poll();
  if (options.once && ready_.empty()) scheduler.SkipToNextRelease();
  do {
    while (RunReady()) continue;
  } while ((!options.once && scheduler.SkipToNextRelease()) || (options.exhaust_retries && ExpireTimers(kNever, true)));
  stepping_ = discarding_ = false;
  observers.Tell(&Observer::OnPass, clock.Now());
  return finished_ - finished_before;
}

bool Engine::Poll() {
  bool active = link_ && link_->Poll();
  bool rung = false;
  for (Adapter* adapter : adapters_) rung |= adapter->PollDoorbells();
  doorbells_found_ += rung;
  active |= rung;
  // By index, since a completion that is lost can put another queue pair on the list.
  for (size_t index = 0; index < watched_.size(); ++index) active |= watched_[index]->responder.Flush();
  return active;
}

bool Engine::RunReady() {
  if (ready_.empty()) return false;
  running_.swap(ready_);
  for (QueuePair* qp : running_) {
    qp->scheduled = false;
    qp->Run();
  }
  running_.clear();
  return true;
}

bool Engine::ExpireTimers(Nanoseconds now, bool only_bounded) {
  const size_t before = timers_.size();
  EraseIf(timers_, [&](const Timer& timer) {
    if (timer.deadline > now || (only_bounded && !timer.bounded)) return false;
    clock.AdvanceTo(timer.deadline);
    timer.qp->requester.OnTimer();
    Schedule(*timer.qp);
    return true;
  });
  return timers_.size() != before;
}

Nanoseconds Engine::next_deadline() const {
  Nanoseconds earliest = scheduler.next_release();
  for (const Timer& timer : timers_) earliest = std::min(earliest, timer.deadline);
  return clock.ToMachineTime(earliest);
}

bool Engine::needs_polling() const {
  return link_ || std::any_of(adapters_.begin(), adapters_.end(),
                              [](const Adapter* adapter) { return adapter->completion_queues.size() != 0; });
}

void Engine::Audit() {
  for (const Adapter* adapter : adapters_) {
    for (const auto& [number, qp] : adapter->queue_pairs) qp->Audit();
  }
  observers.Tell(&Observer::OnAudit);
}

void Engine::Introduce(Observer& observer) const {
  for (const Adapter* adapter : adapters_) {
    adapter->keys.ForEach([&](const Key& key) { observer.OnKey(key, Change::kUpdated); });
    for (const auto& [number, qp] : adapter->queue_pairs) observer.OnQueuePair(*qp, Change::kUpdated);
  }
}

QueuePair* Engine::FindQueuePair(const Address& address, uint32_t qpn) const {
  for (const Adapter* adapter : adapters_) {
    QueuePair* qp = adapter->queue_pairs.Find(qpn);
    if (qp != nullptr && qp->port != nullptr && Names(address, qp->port->address)) return qp;
  }
  return nullptr;
}

// An SRD card answers for a queue pair that it does not have. Otherwise there is only silence.
Verdict Engine::VerdictOnStray(const Request& request) const {
  if (request.service != Service::kSrd) return Verdict::kDropped;
  for (const Adapter* adapter : adapters_) {
    for (const Port& port : adapter->ports) {
      if (Names(request.destination, port.address)) return Verdict::kInvalidRequest;
    }
  }
  return Verdict::kDropped;
}

WQEKIT_HOT SendResult Engine::Send(const Request& request, Payload payload) {
  if (!observers.empty() && !observers.LetThrough(request)) return SendResult::kUnreachable;
  if (IsRemote(request.destination)) return link_->Send(request, payload);
  QueuePair* target = FindQueuePair(request.destination, request.destination_qpn);
  if (target == nullptr) {
    const Verdict verdict = VerdictOnStray(request);
    if (verdict == Verdict::kDropped) return SendResult::kUnreachable;
    Deliver(ResponseTo(request, verdict), Payload());
    return SendResult::kSent;
  }
  Response response;
  Payload data;
  target->responder.Accept(request, payload, response, data);
  if (response.verdict == Verdict::kSourceFault && !IsReliable(request.service)) return SendResult::kSourceFault;
  if (IsReliable(request.service)) Deliver(response, data);
  return SendResult::kSent;
}

void Engine::Transmit(const QueuePair& sender, Frame& frame) {
  Request request;
  request.service = Service::kEthernet;
  request.source = AddressOf(Network::kEthernet, node_, 0, 0);
  if (!observers.LetThrough(request)) return;
  wire.Transmit(sender, frame);
  const Span bytes{frame.data(), frame.size()};
  if (link_) link_->Broadcast(request, Payload(bytes));
}

void Engine::Deliver(const Request& request, Payload payload) {
  Response response = ResponseTo(request, Verdict::kDropped);
  Payload data;
  const bool fits = link_ && request.length <= link_->max_payload();
  const bool arrives = fits && observers.LetThrough(request);
  if (arrives && request.service == Service::kEthernet) return wire.Receive(payload);
  QueuePair* target = FindQueuePair(request.destination, request.destination_qpn);
  if (target == nullptr && arrives) response.verdict = VerdictOnStray(request);
  if (target != nullptr && arrives) target->responder.Accept(request, payload, response, data);
  if (IsReliable(request.service) && link_) link_->Reply(response, data);
}

void Engine::Deliver(const Response& response, Payload payload) {
  QueuePair* qp = FindQueuePair(response.destination, response.destination_qpn);
  if (qp != nullptr) qp->requester.OnResponse(response, payload);
}

void Engine::ReportLost(uint32_t node) {
  for (const Adapter* adapter : adapters_) {
    for (const auto& [number, qp] : adapter->queue_pairs) qp->requester.OnPeerLost(node);
  }
}

uint32_t Engine::FragmentBytesTo(const Address& destination) const {
  return IsRemote(destination) ? link_->max_payload() : kMaxFragmentBytes;
}

void Engine::Schedule(QueuePair& qp) {
  if (qp.scheduled) return;
  qp.scheduled = true;
  ready_.push_back(&qp);
}

void Engine::OnDoorbell(QueuePair& qp) {
  scheduler.Tell(&Policy::OnDoorbell, qp);
  Schedule(qp);
}

void Engine::ScheduleAt(QueuePair& qp, Nanoseconds deadline, bool bounded) {
  EraseIf(timers_, [&](const Timer& timer) { return timer.qp == &qp; });
  timers_.push_back({&qp, deadline, bounded});
}

void Engine::Watch(QueuePair& qp) { watched_.push_back(&qp); }

void Engine::Forget(QueuePair& qp) {
  const auto is_this = [&](const QueuePair* other) { return other == &qp; };
  EraseIf(ready_, is_this);
  EraseIf(watched_, is_this);
  EraseIf(timers_, [&](const Timer& timer) { return timer.qp == &qp; });
  scheduler.Forget(qp);
  qp.scheduled = false;
}

void Engine::ReportFault(const QueuePair& qp, Fault fault, uint32_t counter) const {
  if (fault == Fault::kNotModelled) NoteUnmodelled(qp);
  observers.Tell(&Observer::OnFault, qp, fault, counter);
}

Work& Engine::AcquireWork() {
  if (spare_work_.empty()) return *new Work;
  Work& work = *spare_work_.back().release();
  spare_work_.pop_back();
  work.Clear();
  return work;
}

void Engine::ReleaseWork(Work& work) {
  std::unique_ptr<Work> owned(&work);
  if (spare_work_.size() < kMaxSpareWork) spare_work_.push_back(std::move(owned));
}

// A late response to a destroyed queue pair must not match one that took over its number.
uint64_t Engine::NewSequenceBase() { return ++sequence_bases_ << kSequenceBits; }

}  // namespace wqekit::nic
