#include "nic/efa/queue_pair.h"

#include <cstring>
#include <utility>

#include "nic/efa/card.h"

namespace wqekit::nic::efa {
namespace {

// A cache line each.
constexpr uint32_t kSendDoorbellOffset = 0;
constexpr uint32_t kReceiveDoorbellOffset = 64;

Status VerbsStatusOf(CardStatus status) {
  if (status == CardStatus::kOk) return IBV_WC_SUCCESS;
  return status == CardStatus::kBadLength ? IBV_WC_LOC_LEN_ERR : IBV_WC_LOC_QP_OP_ERR;
}

Segment SegmentOf(const Buffer& buffer) { return {nullptr, buffer.address, buffer.key & kLkeyMask, buffer.length}; }

CardStatus ParseSend(SendDescriptor& descriptor, Work& work) {
  work.request.operation = Operation::kSend;
  if (descriptor.control & SendDescriptor::kInline) {
    if (descriptor.length > kMaxInlineBytes) return CardStatus::kBadLength;
    work.segments.Add({reinterpret_cast<uint8_t*>(descriptor.buffers), 0, 0, descriptor.length});
    return CardStatus::kOk;
  }
  if (descriptor.length > kMaxSendBuffers) return CardStatus::kBadLength;
  for (uint32_t index = 0; index < descriptor.length; ++index) work.segments.Add(SegmentOf(descriptor.buffers[index]));
  return work.segments.bytes() <= kMaxSendBytes ? CardStatus::kOk : CardStatus::kBadLength;
}

CardStatus ParseRdma(const SendDescriptor& descriptor, Operation operation, Work& work) {
  const auto& [remote, local] = descriptor.buffers;
  work.request.operation = operation;
  work.request.remote_address = remote.address;
  work.request.rkey = remote.key;
  if (descriptor.control & SendDescriptor::kInline) return CardStatus::kUnsupportedOperation;
  if (descriptor.length == 1) work.segments.Add(SegmentOf(local));
  return descriptor.length <= 1 && work.segments.bytes() == remote.length ? CardStatus::kOk : CardStatus::kBadLength;
}

}  // namespace

QueuePair::QueuePair(Card& card, Context& context, Setup requested, const abi::QpRequest& request,
                     std::optional<uint64_t> seed)
    : nic::QueuePair(card, std::move(requested)),
      card_(card),
      doorbells_(context.MapPages(kReceiveDoorbellOffset + sizeof(uint32_t))),
      send_ring_(context, request.send_ring_bytes, doorbells_->data() + kSendDoorbellOffset),
      receive_ring_(context, request.receive_ring_bytes, doorbells_->data() + kReceiveDoorbellOffset),
      shuffle_(*this, seed) {
  SetRetryPolicy();
}

abi::QpReply QueuePair::Describe() const {
  abi::QpReply reply{};
  reply.send_doorbell_key = reply.receive_doorbell_key = doorbells_->offset;
  reply.send_doorbell_offset = kSendDoorbellOffset;
  reply.receive_doorbell_offset = kReceiveDoorbellOffset;
  reply.send_ring_key = send_ring_.pages->offset;
  reply.receive_ring_key = receive_ring_.pages->offset;
  reply.receive_ring_bytes = receive_ring_.pages->bytes;
  return reply;
}

// Of these a program can set only rnr_retry. A silent peer is given up after about a quarter of a second.
void QueuePair::SetRetryPolicy() {
  constexpr uint8_t kEndless = 7;
  constexpr uint8_t kRnrDelay640Microseconds = 12;
  constexpr uint8_t kTimeout67Milliseconds = 14;
  attributes.rnr_retry = kEndless;
  attributes.min_rnr_timer = kRnrDelay640Microseconds;
  attributes.timeout = kTimeout67Milliseconds;
  attributes.retry_cnt = 3;
}

void QueuePair::OnStateChange() {
  if (state() != IBV_QPS_RESET) return;
  send_ring_.Reset();
  receive_ring_.Reset();
  last_announced_ = 0;
  shuffle_.Reset();
  SetRetryPolicy();
}

bool QueuePair::PollDoorbell() {
  const uint16_t announced = send_ring_.announced();
  if (std::exchange(last_announced_, announced) == announced) return false;
  engine.OnDoorbell(*this);
  return true;
}

// A doorbell that announces more than the ring holds stops the queue pair, and nothing more is read from that ring.
template <typename Descriptor>
uint16_t QueuePair::Waiting(const WorkRing<Descriptor>& ring, Fault overrun) {
  const uint16_t waiting = ring.waiting();
  if (waiting <= ring.depth) return waiting;
  if (state() != IBV_QPS_ERR) engine.ReportFault(*this, overrun);
  Fail(IBV_EVENT_QP_FATAL);
  return 0;
}

bool QueuePair::NextDescriptor(SendDescriptor& descriptor) {
  uint16_t waiting = Waiting(send_ring_, Fault::kSendRingOverrun);
  if (service() != Service::kSrd || !shuffle_.is_needed()) {
    if (waiting != 0) descriptor = send_ring_.Take();
    return waiting != 0;
  }
  // Any completion lets libefa reuse the oldest slot, so descriptors are copied out in order and shuffled afterwards.
  for (; waiting != 0 && shuffle_.size() < send_ring_.depth; --waiting) shuffle_.Add(send_ring_.Take());
  return shuffle_.Take(descriptor);
}

bool QueuePair::FetchSend(Work& work, bool header_only) {
  // Inline data is sent from this copy.
  auto& descriptor = *new (work.wqe) SendDescriptor;
  if (!NextDescriptor(descriptor)) return false;
  work.wqe_bytes = sizeof descriptor;
  work.tag = descriptor.request_id;
  work.signaled = descriptor.delivery & SendDescriptor::kWantsCompletion;
  const uint8_t code = descriptor.control & SendDescriptor::kOperationMask;
  work.opcode = code <= static_cast<uint8_t>(OperationCode::kWrite) ? code : 0;
  if (header_only) return true;
  const CardStatus status = Parse(descriptor, work);
  work.status = VerbsStatusOf(status);
  work.vendor_status = static_cast<uint8_t>(status);
  return true;
}

CardStatus QueuePair::Parse(SendDescriptor& descriptor, Work& work) const {
  const AddressTable::Entry* destination = card_.addresses.Find(setup.pd.get(), descriptor.address_handle);
  if (destination == nullptr) return CardStatus::kInvalidAddressHandle;
  Request& request = work.request;
  // With has_gid left clear, the 40 bytes before a UD message stay unwritten. libefa never reports a header there.
  request.destination.network = Network::kEfa;
  request.destination.gid = destination->gid;
  request.destination_qpn = descriptor.destination_qpn;
  request.access_key = descriptor.qkey;
  if (descriptor.control & SendDescriptor::kImmediate) {
    request.flags |= Request::kImmediate;
    request.immediate = descriptor.immediate;
  }

  const auto code = static_cast<OperationCode>(descriptor.control & SendDescriptor::kOperationMask);
  if (code == OperationCode::kSend) return ParseSend(descriptor, work);
  if (service() != Service::kSrd || code > OperationCode::kWrite) return CardStatus::kUnsupportedOperation;
  return ParseRdma(descriptor, code == OperationCode::kRead ? Operation::kRead : Operation::kWrite, work);
}

bool QueuePair::FetchReceive(ReceiveWork& work) {
  uint16_t waiting = Waiting(receive_ring_, Fault::kReceiveRingOverrun);
  if (waiting == 0) return false;
  ReceiveDescriptor descriptor = receive_ring_.Take();
  work.tag = descriptor.request_id;
  work.status = descriptor.key_and_flags & ReceiveDescriptor::kFirst ? IBV_WC_SUCCESS : IBV_WC_LOC_QP_OP_ERR;
  work.segments.Clear();
  for (;; descriptor = receive_ring_.Take()) {
    work.segments.Add({nullptr, descriptor.address, descriptor.key_and_flags & kLkeyMask, descriptor.length});
    if (descriptor.key_and_flags & ReceiveDescriptor::kLast) return true;
    if (--waiting == 0 || work.segments.size() == kMaxReceiveBuffers) break;
  }
  work.status = IBV_WC_LOC_QP_OP_ERR;
  return true;
}

// Anyone may send, but only a peer that has an address handle here may read or write.
Verdict QueuePair::Admit(const Request& request) const {
  if (request.operation == Operation::kSend) return Verdict::kAcknowledged;
  const bool is_known = card_.addresses.Find(setup.pd.get(), request.source.gid) != nullptr;
  return is_known && !IsAtomic(request.operation) ? Verdict::kAcknowledged : Verdict::kOperationError;
}

}  // namespace wqekit::nic::efa
