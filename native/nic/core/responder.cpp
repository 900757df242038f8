#include "nic/core/responder.h"

#include <endian.h>

#include <cstring>

#include "nic/core/atomics.h"
#include "nic/core/hot.h"
#include "nic/core/queue_pair.h"

namespace wqekit::nic {
namespace {

constexpr size_t kMaxStreams = 1 << 16;

Service ResponderOf(Service requester) {
  if (requester == Service::kXrcInitiator) return Service::kXrcTarget;
  return requester == Service::kDcInitiator ? Service::kDcTarget : requester;
}

bool IsWellFormed(const Request& request, Payload payload) {
  if (request.service == Service::kXrcTarget || request.service == Service::kDcTarget) return false;
  if (request.service == Service::kEthernet || request.operation >= Operation::kLocal) return false;
  if (request.message_length > kMaxMessageBytes || request.length > kMaxFragmentBytes) return false;
  if (uint64_t{request.offset} + request.length > request.message_length) return false;
  if (payload.bytes() != (Fetches(request.operation) ? 0 : request.length)) return false;
  if (Fetches(request.operation) && !IsReliable(request.service)) return false;
  const bool whole = request.length == request.message_length;
  if (IsAtomic(request.operation)) {
    // An empty one is only checked. It runs as a remainder.
    return (whole || request.length == 0) && (request.message_length == 4 || request.message_length == 8);
  }
  const bool takes_receive = request.operation == Operation::kSend || (request.flags & Request::kImmediate);
  if (takes_receive && (request.flags & Request::kRemainder)) return false;
  return request.service != Service::kUd || (whole && request.operation == Operation::kSend);
}

ibv_grh RoutingHeaderOf(const Request& request) {
  constexpr uint32_t kIpVersion = 6;
  constexpr uint8_t kNextIsTransport = 0x1b;
  constexpr uint8_t kNextIsUdp = 17;
  // The base and datagram transport headers, and the invariant CRC.
  constexpr uint32_t kTransportBytes = 12 + 8 + 4;
  constexpr uint32_t kUdpBytes = 8;
  const bool over_udp = request.source.network == Network::kEthernet && request.source_gid_index == kRoceV2GidIndex;
  const uint32_t padded = (request.length + 3) & ~3u;
  const uint32_t immediate_bytes = request.flags & Request::kImmediate ? 4 : 0;
  ibv_grh header{};
  header.version_tclass_flow =
      htobe32(kIpVersion << 28 | uint32_t{request.traffic_class} << 20 | (request.flow_label & 0xfffff));
  header.paylen =
      htobe16(static_cast<uint16_t>(padded + kTransportBytes + immediate_bytes + (over_udp ? kUdpBytes : 0)));
  header.next_hdr = over_udp ? kNextIsUdp : kNextIsTransport;
  header.hop_limit = request.hop_limit;
  std::memcpy(header.sgid.raw, request.source.gid.data(), sizeof header.sgid);
  std::memcpy(header.dgid.raw, request.destination.gid.data(), sizeof header.dgid);
  return header;
}

}  // namespace

WQEKIT_HOT void Responder::Accept(const Request& request, Payload payload, Response& response, Payload& data) {
  response = ResponseTo(request, Verdict::kDropped);
  response.rnr_timer = qp_.attributes.min_rnr_timer;
  if (!IsWellFormed(request, payload)) return;
  response.verdict = IsForUs(request) ? Run(request, payload, response, data) : qp_.engine.VerdictOnStray(request);
}

bool Responder::IsForUs(const Request& request) const {
  // The request that a remainder belongs to was accepted before any error.
  const bool stopped = qp_.state() == IBV_QPS_ERR && !(request.flags & Request::kRemainder);
  if (qp_.state() < IBV_QPS_RTR || stopped) return false;
  if (qp_.service() != ResponderOf(request.service)) return false;
  switch (qp_.service()) {
    case Service::kRc:
    case Service::kXrcTarget:
      // Its acknowledgements would go to somebody else.
      return qp_.attributes.dest_qp_num == request.source_qpn && Names(qp_.peer, request.source);
    case Service::kUd:
    case Service::kSrd:
      return request.access_key == qp_.attributes.qkey;
    default:
      return true;
  }
}

Responder::Stream& Responder::StreamOf(const Request& request) {
  if (qp_.service() != Service::kDcTarget && qp_.service() != Service::kSrd) return connection_;
  // The last four bytes of a GID hold its node, card and port.
  uint32_t port;
  std::memcpy(&port, request.source.gid.data() + request.source.gid.size() - sizeof port, sizeof port);
  const uint64_t requester = uint64_t{port} << 32 | request.source_qpn;
  // A forgotten requester loses no more than one retry.
  if (streams_.size() >= kMaxStreams && streams_.count(requester) == 0) streams_.erase(streams_.begin());
  return streams_[requester];
}

Verdict Responder::Run(const Request& request, Payload payload, Response& response, Payload& data) {
  Stream& stream = StreamOf(request);
  const bool in_sequence = (request.flags & Request::kOldest) || request.sequence == stream.expected_sequence;
  if (!in_sequence && !response.is_for_remainder) return Verdict::kDropped;
  if (qp_.service() == Service::kDcTarget && request.access_key != qp_.dc_access_key) return Verdict::kAccessError;
  if (const Verdict verdict = qp_.Admit(request); verdict != Verdict::kAcknowledged) return verdict;
  const bool connected = &stream == &connection_ && qp_.service() != Service::kUd;
  if (connected && !established_ && qp_.state() == IBV_QPS_RTR) qp_.events.Raise(IBV_EVENT_COMM_EST);
  established_ = true;

  Delivery delivery{request, payload, stream, qp_.setup.srq.get(), qp_.setup.pd.get()};
  if (qp_.service() == Service::kXrcTarget) {
    delivery.srq = qp_.adapter.shared_receive_queues.Find(request.srq_number);
    const XrcDomain* domain = delivery.srq == nullptr ? nullptr : delivery.srq->setup.xrcd.get();
    if (domain == nullptr || domain->identity != qp_.setup.xrcd->identity) return Reject(Verdict::kInvalidRequest);
    delivery.pd = delivery.srq->setup.pd.get();
  }

  if (request.flags & Request::kOnlyIfRelaxed) {
    const Key* key = qp_.adapter.keys.FindByIndex(request.rkey);
    if (key == nullptr || !(key->access & IBV_ACCESS_RELAXED_ORDERING)) return Verdict::kStrictKey;
  }

  qp_.engine.observers.Tell(&Observer::OnRequest, qp_, request);
  Verdict verdict;
  if (request.operation == Operation::kSend) {
    verdict = RunSend(delivery);
  } else if (request.operation == Operation::kWrite) {
    verdict = RunWrite(delivery);
  } else if (request.operation == Operation::kRead) {
    verdict = Reject(ResolveRemote(delivery, IBV_ACCESS_REMOTE_READ));
    if (verdict == Verdict::kAcknowledged) data = Payload(qp_.engine.responder_spans);
  } else {
    verdict = Reject(RunAtomic(delivery, response));
  }
  if (verdict == Verdict::kAcknowledged && !response.is_for_remainder) stream.expected_sequence = request.sequence + 1;
  return verdict;
}

Verdict Responder::RunSend(const Delivery& delivery) {
  const Request& request = delivery.request;
  if (!request.is_first() && !delivery.stream.held) return Verdict::kDropped;
  Receive fresh;
  const Receive* receive = TakeReceive(delivery, fresh);
  if (receive == nullptr) return Verdict::kReceiverNotReady;

  uint8_t buffer[kMaxCompletionData];
  ReceiveCompletion completion;
  Verdict verdict = Scatter(delivery, *receive, completion, buffer);
  if (verdict == Verdict::kSourceFault || (verdict == Verdict::kAcknowledged && !request.is_last())) {
    Hold(delivery.stream, *receive);
    return verdict;
  }
  if (verdict == Verdict::kAcknowledged && (request.flags & Request::kInvalidate) && !Invalidate(delivery)) {
    completion.status = IBV_WC_LOC_ACCESS_ERR;
    verdict = Verdict::kAccessError;
  }
  Finish(delivery, *receive, completion);
  return verdict;
}

Verdict Responder::Scatter(const Delivery& delivery, const Receive& receive, ReceiveCompletion& completion,
                           uint8_t* buffer) {
  const Request& request = delivery.request;
  const auto fail = [&completion](Status status, Verdict verdict) {
    completion.status = status;
    return verdict;
  };
  const uint32_t header_bytes = qp_.service() == Service::kUd ? sizeof(ibv_grh) : 0;
  completion.length = header_bytes + request.message_length;
  if (receive.status != IBV_WC_SUCCESS) return fail(receive.status, Verdict::kOperationError);
  if (completion.length > receive.segments.bytes()) return fail(IBV_WC_LOC_LEN_ERR, Verdict::kLengthError);

  const KeyTable& keys = qp_.adapter.keys;
  const ProtectionDomain* pd = delivery.srq != nullptr ? delivery.srq->setup.pd.get() : delivery.pd;
  const Accessor accessor{pd, qp_.number, IBV_ACCESS_LOCAL_WRITE};
  Spans& spans = qp_.engine.responder_spans;
  if (header_bytes != 0 && request.destination.has_gid) {
    ibv_grh header = RoutingHeaderOf(request);
    const Span source{reinterpret_cast<uint8_t*>(&header), sizeof header};
    spans.clear();
    if (!receive.segments.Resolve(keys, accessor, 0, header_bytes, spans) ||
        Place(Payload(source)) != CopyResult::kDone) {
      return fail(IBV_WC_LOC_PROT_ERR, Verdict::kOperationError);
    }
  }

  spans.clear();
  if (!receive.segments.Resolve(keys, accessor, header_bytes + request.offset, request.length, spans)) {
    return fail(IBV_WC_LOC_PROT_ERR, Verdict::kOperationError);
  }
  const uint32_t limit = std::min(qp_.receive_completion_data_limit, receive.completion_data_limit);
  const bool small = request.length != 0 && request.length == completion.length && request.length <= limit;
  if (small && receive.segments.HoldsPointers(keys, request.length) && IsWritable(Payload(spans))) {
    qp_.engine.observers.Tell(&Observer::OnPlace, Payload(spans), true);
    spans.assign(1, {buffer, request.length});
    completion.data = buffer;
  }
  const CopyResult copied =
      completion.data != nullptr ? Copy(Payload(spans), delivery.payload) : Place(delivery.payload);
  if (copied == CopyResult::kTargetFault) return fail(IBV_WC_LOC_PROT_ERR, Verdict::kOperationError);
  return copied == CopyResult::kDone ? Verdict::kAcknowledged : Verdict::kSourceFault;
}

// Copies to the memory in `responder_spans`.
CopyResult Responder::Place(Payload source) const {
  const Payload target(qp_.engine.responder_spans);
  qp_.engine.observers.Tell(&Observer::OnPlace, target, false);
  return Copy(target, source);
}

bool Responder::Invalidate(const Delivery& delivery) {
  Key* key = qp_.adapter.keys.FindByIndex(delivery.request.immediate);
  if (key == nullptr || key->value != delivery.request.immediate || !key->allows_remote_invalidate) return false;
  if (key->pd.get() != delivery.pd) return false;
  if (key->bound_qpn != kAnyQueuePair && key->bound_qpn != qp_.number) return false;
  key->is_free = true;
  key->bound_qpn = kAnyQueuePair;
  key->Publish();
  return true;
}

Verdict Responder::RunWrite(const Delivery& delivery) {
  const Request& request = delivery.request;
  Receive fresh;
  const Receive* receive = nullptr;
  if ((request.flags & Request::kImmediate) && request.is_last()) {
    receive = TakeReceive(delivery, fresh);
    if (receive == nullptr) return Verdict::kReceiverNotReady;
  }

  Verdict verdict = ResolveRemote(delivery, IBV_ACCESS_REMOTE_WRITE);
  if (verdict == Verdict::kAcknowledged) {
    const CopyResult copied = Place(delivery.payload);
    if (copied == CopyResult::kSourceFault) verdict = Verdict::kSourceFault;
    if (copied == CopyResult::kTargetFault) verdict = Verdict::kAccessError;
  }
  if (receive == nullptr) return Reject(verdict);

  const bool dropped = verdict == Verdict::kSourceFault || !IsReliable(request.service) || survives_errors();
  if (verdict != Verdict::kAcknowledged && dropped) {
    Hold(delivery.stream, *receive);
    return verdict;
  }
  ReceiveCompletion completion;
  completion.length = request.message_length;
  completion.status = verdict == Verdict::kAcknowledged ? IBV_WC_SUCCESS : IBV_WC_LOC_ACCESS_ERR;
  Finish(delivery, *receive, completion);
  return verdict;
}

Verdict Responder::RunAtomic(const Delivery& delivery, Response& response) {
  const Request& request = delivery.request;
  if (request.remote_address % request.message_length != 0) return Verdict::kInvalidRequest;
  const Verdict verdict = ResolveRemote(delivery, IBV_ACCESS_REMOTE_ATOMIC);
  if (verdict != Verdict::kAcknowledged || request.length == 0) return verdict;
  qp_.engine.observers.Tell(&Observer::OnPlace, Payload(qp_.engine.responder_spans), false);
  const bool done = ApplyAtomic(request, Payload(qp_.engine.responder_spans), response.atomic_result);
  return done ? Verdict::kAcknowledged : Verdict::kAccessError;
}

// Leaves this fragment's memory in `responder_spans`.
Verdict Responder::ResolveRemote(const Delivery& delivery, uint32_t right) {
  const Request& request = delivery.request;
  uint32_t enabled = qp_.attributes.qp_access_flags;
  // With no responder resources there is nowhere to keep a read or an atomic.
  const bool needs_resources = qp_.service() == Service::kRc || qp_.service() == Service::kXrcTarget;
  if (needs_resources && qp_.attributes.max_dest_rd_atomic == 0) enabled &= IBV_ACCESS_REMOTE_WRITE;
  // SRD queue pairs have no access flags.
  if (qp_.service() != Service::kSrd && !(enabled & right)) return Verdict::kInvalidRequest;

  Spans& spans = qp_.engine.responder_spans;
  spans.clear();
  if (request.message_length == 0) return Verdict::kAcknowledged;
  const KeyTable& keys = qp_.adapter.keys;
  const Accessor accessor{delivery.pd, qp_.number, right};
  const bool whole = request.length == request.message_length;
  const bool allowed =
      (whole || keys.Check(accessor, {request.rkey, request.remote_address, request.message_length})) &&
      keys.Resolve(accessor, {request.rkey, request.remote_address + request.offset, request.length}, spans);
  return allowed ? Verdict::kAcknowledged : Verdict::kAccessError;
}

Responder::Receive* Responder::TakeReceive(const Delivery& delivery, Receive& fresh) {
  fresh.srq_number = delivery.srq == nullptr ? 0 : delivery.srq->number;
  if (Receive* held = delivery.stream.held.get()) {
    if (held->srq_number == fresh.srq_number) return held;
    ReceiveCompletion aborted;
    aborted.status = IBV_WC_REM_ABORT_ERR;
    Complete(*held, aborted);
    delivery.stream.held.reset();
  }
  const bool taken = delivery.srq != nullptr ? delivery.srq->Take(fresh) : qp_.FetchReceive(fresh);
  return taken ? &fresh : nullptr;
}

void Responder::Hold(Stream& stream, const Receive& receive) {
  if (!stream.held) stream.held = std::make_unique<Receive>(receive);
}

void Responder::Finish(const Delivery& delivery, const Receive& receive, ReceiveCompletion& completion) {
  completion.request = &delivery.request;
  if (completion.status != IBV_WC_SUCCESS && !survives_errors()) qp_.MoveTo(IBV_QPS_ERR);
  Complete(receive, completion);
  delivery.stream.held.reset();
}

void Responder::Complete(const Receive& receive, ReceiveCompletion& completion) {
  completion.tag = receive.tag;
  completion.srq = receive.srq_number == 0 ? nullptr : qp_.adapter.shared_receive_queues.Find(receive.srq_number);
  if (receive.srq_number != 0 && completion.srq == nullptr) return;
  CompletionQueue& cq = qp_.service() == Service::kXrcTarget ? *completion.srq->setup.cq : *qp_.setup.receive_cq;
  qp_.engine.observers.Tell(&Observer::OnReceiveDue, qp_);
  qp_.requester.RetireReleased();
  qp_.engine.scheduler.Tell(&Policy::OnReceiveDue, qp_);
  if (!cq.CompleteReceive(qp_, completion)) qp_.Fail(IBV_EVENT_QP_FATAL);
}

// Passes a verdict through, after doing what it means for this queue pair.
Verdict Responder::Reject(Verdict verdict) {
  if (!IsReliable(qp_.service()) || survives_errors()) return verdict;
  if (verdict == Verdict::kAccessError) qp_.Fail(IBV_EVENT_QP_ACCESS_ERR);
  if (verdict == Verdict::kInvalidRequest) qp_.Fail(IBV_EVENT_QP_REQ_ERR);
  return verdict;
}

// One requester's mistake must not cut off the others.
bool Responder::survives_errors() const {
  return qp_.service() == Service::kDcTarget || qp_.service() == Service::kSrd;
}

void Responder::AcceptFrame(Span frame) {
  Receive receive;
  if (qp_.state() < IBV_QPS_RTR || qp_.state() == IBV_QPS_ERR || !qp_.FetchReceive(receive)) return;
  Request request;
  request.message_length = request.length = static_cast<uint32_t>(frame.size);
  const Delivery delivery{request, Payload(frame), connection_, nullptr, qp_.setup.pd.get()};
  uint8_t buffer[kMaxCompletionData];
  ReceiveCompletion completion;
  completion.frame = frame.data;
  if (Scatter(delivery, receive, completion, buffer) != Verdict::kAcknowledged) qp_.MoveTo(IBV_QPS_ERR);
  Complete(receive, completion);
}

bool Responder::Flush() {
  bool flushed = false;
  const auto flush = [&](const Receive& receive) {
    ReceiveCompletion completion;
    completion.status = IBV_WC_WR_FLUSH_ERR;
    Complete(receive, completion);
    flushed = true;
  };
  if (connection_.held) flush(*connection_.held);
  connection_.held.reset();
  if (!streams_.empty()) {
    for (const auto& [requester, stream] : streams_) {
      if (stream.held) flush(*stream.held);
    }
    streams_.clear();
  }
  // Bounded, since the program can post as fast as we flush.
  constexpr int kMaxFlushed = 1 << 16;
  Receive receive;
  for (int count = 0; count < kMaxFlushed && qp_.FetchReceive(receive); ++count) flush(receive);
  return flushed;
}

void Responder::Reset() {
  connection_ = {};
  streams_.clear();
  established_ = false;
}

}  // namespace wqekit::nic
