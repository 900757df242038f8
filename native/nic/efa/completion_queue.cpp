#include "nic/efa/completion_queue.h"

#include <cstring>

#include "nic/efa/card.h"

namespace wqekit::nic::efa {
namespace {

// The doorbell holds how many entries libefa has polled, and how many events it has read.
constexpr uint32_t kCountMask = 0xffff;
constexpr int kSerialShift = 29;
constexpr uint32_t kSerialMask = 3;
// A bit that libefa never sets.
constexpr uint32_t kNeverRung = 1 << 16;

CardStatus StatusOf(Status status) {
  switch (status) {
    case IBV_WC_SUCCESS:
      return CardStatus::kOk;
    case IBV_WC_WR_FLUSH_ERR:
      return CardStatus::kFlushed;
    case IBV_WC_LOC_PROT_ERR:
      return CardStatus::kInvalidLkey;
    case IBV_WC_LOC_LEN_ERR:
      return CardStatus::kBadLength;
    case IBV_WC_REM_ACCESS_ERR:
      return CardStatus::kRemoteBadAddress;
    case IBV_WC_REM_ABORT_ERR:
      return CardStatus::kRemoteAbort;
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return CardStatus::kRemoteNotReady;
    case IBV_WC_REM_INV_REQ_ERR:
      return CardStatus::kRemoteBadLength;
    case IBV_WC_REM_OP_ERR:
    case IBV_WC_BAD_RESP_ERR:
      return CardStatus::kRemoteBadStatus;
    case IBV_WC_RETRY_EXC_ERR:
      return CardStatus::kUnresponsive;
    default:
      return CardStatus::kInternalError;
  }
}

CardStatus StatusOf(const Work& work) {
  if (work.vendor_status != 0) return static_cast<CardStatus>(work.vendor_status);
  if (work.status == IBV_WC_REM_INV_REQ_ERR && work.verdict == Verdict::kInvalidRequest) {
    return CardStatus::kRemoteBadQpn;
  }
  const bool is_rdma = work.request.operation != Operation::kSend;
  return work.status == IBV_WC_REM_OP_ERR && is_rdma ? CardStatus::kRemoteUnknownPeer : StatusOf(work.status);
}

uint8_t OperationFlags(OperationCode code) {
  return static_cast<uint8_t>(static_cast<uint8_t>(code) << CompletionEntry::kOperationShift);
}

}  // namespace

CompletionQueue::CompletionQueue(Card& card, Context& context, uint32_t depth, const abi::CqRequest& request)
    : nic::CompletionQueue(card),
      card_(card),
      depth_(depth),
      entry_bytes_(request.entry_bytes),
      reports_source_gid_(request.flags & abi::CqRequest::kWithSourceGid),
      ring_(context.MapPages(size_t{depth} * entry_bytes_)),
      doorbell_(context.MapPages(sizeof(uint32_t))) {
  std::memcpy(doorbell_->data(), &kNeverRung, sizeof kNeverRung);
}

abi::CqReply CompletionQueue::Describe() const {
  abi::CqReply reply{};
  reply.comp_mask = abi::CqReply::kHasDoorbell;
  reply.ring_key = ring_->offset;
  reply.ring_bytes = ring_->bytes;
  reply.number = static_cast<uint16_t>(number);
  reply.doorbell_key = doorbell_->offset;
  return reply;
}

bool CompletionQueue::CompleteSend(const nic::QueuePair& qp, const Work& work) {
  CompletionEntry entry{};
  entry.header = {static_cast<uint16_t>(work.tag), StatusOf(work), CompletionEntry::kSendQueue};
  AddressTable::Entry* peer = card_.addresses.Find(qp.setup.pd.get(), work.request.destination.gid);
  if (peer != nullptr && qp.service() == Service::kSrd) {
    // A refusal is an answer too. The card tells a peer that has stopped answering from one that never did.
    const bool was_refused = work.verdict != Verdict::kAcknowledged && work.verdict != Verdict::kDropped;
    peer->has_answered |= work.status == IBV_WC_SUCCESS || was_refused;
    if (entry.header.status == CardStatus::kUnresponsive && !peer->has_answered) {
      entry.header.status = CardStatus::kUnreachable;
    }
  }
  entry.header.flags |= OperationFlags(static_cast<OperationCode>(work.opcode));
  return Publish(qp, entry);
}

bool CompletionQueue::CompleteReceive(const nic::QueuePair& qp, const ReceiveCompletion& completion) {
  CompletionEntry entry{};
  entry.header = {static_cast<uint16_t>(completion.tag), StatusOf(completion.status), CompletionEntry::kReceiveQueue};
  entry.address_handle = kUnknownAddress;
  if (completion.request == nullptr) return Publish(qp, entry);

  const Request& request = *completion.request;
  entry.length = static_cast<uint16_t>(completion.length);
  entry.source_qpn = static_cast<uint16_t>(request.source_qpn);
  if (request.flags & Request::kImmediate) {
    entry.header.flags |= CompletionEntry::kImmediate;
    entry.immediate = request.immediate;
  }
  if (const AddressTable::Entry* sender = card_.addresses.Find(qp.setup.pd.get(), request.source.gid)) {
    entry.address_handle = sender->number;
  } else if (reports_source_gid_) {
    entry.source_gid = request.source.gid;
  }
  if (request.operation == Operation::kWrite) {
    entry.header.flags |= OperationFlags(OperationCode::kWrite);
    entry.write_length_high = static_cast<uint16_t>(completion.length >> 16);
  }
  return Publish(qp, entry);
}

bool CompletionQueue::Publish(const nic::QueuePair& qp, CompletionEntry& entry) {
  if (!has_overrun_ && Unpolled(ReadDoorbell()) >= depth_) {
    has_overrun_ = true;
    adapter.engine.ReportFault(qp, Fault::kCompletionQueueOverrun);
    events.Raise(IBV_EVENT_CQ_ERR);
  }
  if (has_overrun_) return false;

  // The phase is 1 on the first lap, and flips with each.
  if (!(produced_ & depth_)) entry.header.flags |= CompletionEntry::kPhase;
  entry.qpn = static_cast<uint16_t>(qp.number);
  const auto* bytes = reinterpret_cast<const uint8_t*>(&entry);
  adapter.engine.observers.Tell(&Observer::OnCompletion, qp, *this, bytes, entry_bytes_);

  uint8_t* slot = ring_->data() + size_t{produced_ & (depth_ - 1)} * entry_bytes_;
  uint32_t header;
  std::memcpy(&header, bytes, sizeof header);
  std::memcpy(slot + sizeof header, bytes + sizeof header, entry_bytes_ - sizeof header);
  // Whoever sees the phase must see the rest of the entry, and the payload.
  __atomic_store_n(reinterpret_cast<uint32_t*>(slot), header, __ATOMIC_RELEASE);
  ++produced_;
  Notify();
  return true;
}

// A card sees each write to the doorbell. We see only the last, and a poll overwrites the bit that arms the queue. So
// any doorbell written since the last event was read counts as arming: an event may be spare, but is never lost.
bool CompletionQueue::Notify() {
  if (!channel.connected()) return false;
  const uint32_t doorbell = ReadDoorbell();
  const bool is_armed =
      doorbell != kNeverRung && (doorbell >> kSerialShift & kSerialMask) == (events_raised_ & kSerialMask);
  if (!is_armed || Unpolled(doorbell) == 0) return false;
  ++events_raised_;
  channel.Raise();
  return true;
}

uint32_t CompletionQueue::ReadDoorbell() const {
  return __atomic_load_n(reinterpret_cast<const uint32_t*>(doorbell_->data()), __ATOMIC_ACQUIRE);
}

uint32_t CompletionQueue::Unpolled(uint32_t doorbell) const { return (produced_ - doorbell) & kCountMask; }

}  // namespace wqekit::nic::efa
