#include "nic/mlx5/completion_queue.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "nic/core/hot.h"
#include "nic/ethernet/packet.h"
#include "nic/mlx5/limits.h"

namespace wqekit::nic::mlx5 {
namespace {

constexpr int kConsumerWord = 0;
constexpr int kArmWord = 1;
constexpr int kArmSequenceShift = 28;
constexpr uint32_t kArmSequenceMask = 3;
constexpr int kOpcodeShift = 4;
constexpr uint8_t kSolicitedBit = 1 << 1;
constexpr uint32_t kSmallDataBytes = 32;
constexpr uint32_t kGrhInBuffer = 1 << 28;

struct Syndromes {
  uint8_t syndrome;
  // Only where public reports tie one code to the syndrome. Otherwise zero.
  uint8_t vendor;
};

Syndromes SyndromesOf(Status status) {
  switch (status) {
    case IBV_WC_LOC_LEN_ERR:
      return {MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, 0};
    case IBV_WC_LOC_QP_OP_ERR:
      return {MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, 0x68};
    case IBV_WC_LOC_PROT_ERR:
      return {MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, 0};
    case IBV_WC_WR_FLUSH_ERR:
      return {MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 0xf9};
    case IBV_WC_MW_BIND_ERR:
      return {MLX5_CQE_SYNDROME_MW_BIND_ERR, 0x78};
    case IBV_WC_BAD_RESP_ERR:
      return {MLX5_CQE_SYNDROME_BAD_RESP_ERR, 0};
    case IBV_WC_LOC_ACCESS_ERR:
      return {MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR, 0};
    case IBV_WC_REM_INV_REQ_ERR:
      return {MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR, 0x8a};
    case IBV_WC_REM_ACCESS_ERR:
      return {MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR, 0x88};
    case IBV_WC_REM_OP_ERR:
      return {MLX5_CQE_SYNDROME_REMOTE_OP_ERR, 0x89};
    case IBV_WC_RETRY_EXC_ERR:
      return {MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR, 0x81};
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return {MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR, 0x87};
    case IBV_WC_REM_ABORT_ERR:
      return {MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR, 0};
    default:
      // libmlx5 reports any syndrome that it does not know as a general error.
      return {UINT8_MAX, 0};
  }
}

void SetError(mlx5_cqe64& cqe, uint8_t opcode, Status status, uint8_t vendor_status) {
  const Syndromes codes = SyndromesOf(status);
  auto* bytes = reinterpret_cast<uint8_t*>(&cqe);
  bytes[offsetof(mlx5_err_cqe, syndrome)] = codes.syndrome;
  bytes[offsetof(mlx5_err_cqe, vendor_err_synd)] = vendor_status != 0 ? vendor_status : codes.vendor;
  cqe.op_own = static_cast<uint8_t>(opcode << kOpcodeShift | kSolicitedBit);
}

uint8_t ReceiveOpcodeOf(const Request& request) {
  if (request.operation == Operation::kWrite) return MLX5_CQE_RESP_WR_IMM;
  if (request.flags & Request::kInvalidate) return MLX5_CQE_RESP_SEND_INV;
  return request.flags & Request::kImmediate ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND;
}

void DescribeMessage(mlx5_cqe64& cqe, const Request& request) {
  // On RoCE the service level's place holds the packet type: 0 for v1, and 1 for v2 over IPv6.
  const bool is_roce = request.source.network == Network::kEthernet;
  const uint32_t level = is_roce ? request.source_gid_index == kRoceV2GidIndex : request.service_level & 0xf;
  const bool has_grh = request.service == Service::kUd && request.destination.has_gid;
  cqe.slid = htobe16(request.source.lid);
  cqe.flags_rqpn = htobe32((has_grh ? kGrhInBuffer : 0) | level << 24 | (request.source_qpn & kNumberMask));
  if (request.flags & (Request::kImmediate | Request::kInvalidate)) cqe.imm_inval_pkey = htobe32(request.immediate);
  cqe.op_own = static_cast<uint8_t>(ReceiveOpcodeOf(request) << kOpcodeShift);
  if (request.flags & Request::kSolicited) cqe.op_own |= kSolicitedBit;
}

void DescribeFrame(mlx5_cqe64& cqe, const uint8_t* frame, size_t bytes) {
  const PacketHeaders headers = ParsePacket(frame, bytes);
  const Checksums valid = VerifyChecksums(frame, headers);
  constexpr int kL3TypeShift = 2;
  cqe.hds_ip_ext = MLX5_CQE_L2_OK | (valid.network ? MLX5_CQE_L3_OK : 0) | (valid.transport ? MLX5_CQE_L4_OK : 0);
  if (headers.ipv4 != 0) cqe.l4_hdr_type_etc = MLX5_CQE_L3_HDR_TYPE_IPV4 << kL3TypeShift;
  if (headers.ipv6 != 0) cqe.l4_hdr_type_etc = MLX5_CQE_L3_HDR_TYPE_IPV6 << kL3TypeShift;
  cqe.op_own = MLX5_CQE_RESP_SEND << kOpcodeShift;
}

}  // namespace

CompletionQueue::Ring CompletionQueue::RingAt(uint64_t address, uint32_t usable_entries, uint32_t entry_bytes) {
  Require(usable_entries != 0 && usable_entries < kMaxCqEntries && IsPowerOfTwo(usable_entries + 1));
  Require(entry_bytes == sizeof(mlx5_cqe64) || entry_bytes == sizeof(Entry));
  Require(address % sizeof(uint32_t) == 0);
  Require(IsMapped(address, uint64_t{usable_entries + 1} * entry_bytes), EFAULT);
  return {HostPointer(address), usable_entries + 1, entry_bytes};
}

CompletionQueue::CompletionQueue(Adapter& owner, Setup setup)
    : nic::CompletionQueue(owner),
      ring_(setup.ring),
      record_(setup.record),
      ignores_overrun_(setup.ignores_overrun),
      has_timestamps_(setup.has_timestamps),
      owns_last_page_(setup.owns_last_page),
      is_collapsed_(setup.is_collapsed),
      page_(setup.page) {}

void CompletionQueue::ListenForArming() {
  if (!page_ || std::exchange(listens_, true)) return;
  // The first arming writes zero, which would look the same as none. So the record starts one sequence number behind.
  const uint32_t never_armed = htobe32(kArmSequenceMask << kArmSequenceShift);
  Require(GuardedCopy(record_ + kArmWord, &never_armed, sizeof never_armed), EFAULT);
  page_->Attach(*this);
}

CompletionQueue::~CompletionQueue() {
  if (page_) page_->Detach(*this);
}

WQEKIT_HOT bool CompletionQueue::CompleteSend(const nic::QueuePair& qp, const Work& work) {
  Entry entry;
  mlx5_cqe64& cqe = entry.cqe = {};
  cqe.srqn_uidx = htobe32(qp.user_index);
  cqe.sop_drop_qpn = htobe32(uint32_t{work.opcode} << 24 | qp.number);
  cqe.wqe_counter = htobe16(static_cast<uint16_t>(work.tag));
  const bool failed = work.status != IBV_WC_SUCCESS;
  if (failed) {
    SetError(cqe, MLX5_CQE_REQ_ERR, work.status, work.vendor_status);
  } else {
    cqe.byte_cnt = htobe32(work.request.message_length);
    if (work.completion_data_bytes != 0) PutData(entry, work.completion_data, work.completion_data_bytes);
  }
  return Publish(qp, entry, failed);
}

bool CompletionQueue::CompleteReceive(const nic::QueuePair& qp, const ReceiveCompletion& completion) {
  Entry entry;
  mlx5_cqe64& cqe = entry.cqe = {};
  cqe.srqn_uidx = htobe32(qp.service() == Service::kXrcTarget ? completion.srq->user_index : qp.user_index);
  cqe.sop_drop_qpn = htobe32(qp.number);
  cqe.wqe_counter = htobe16(static_cast<uint16_t>(completion.tag));
  if (completion.status != IBV_WC_SUCCESS) {
    SetError(cqe, MLX5_CQE_RESP_ERR, completion.status, 0);
  } else {
    cqe.byte_cnt = htobe32(completion.length);
    if (completion.request != nullptr) DescribeMessage(cqe, *completion.request);
    if (completion.frame != nullptr) DescribeFrame(cqe, completion.frame, completion.length);
    if (completion.data != nullptr) PutData(entry, completion.data, completion.length);
  }
  return Publish(qp, entry, cqe.op_own & kSolicitedBit);
}

void CompletionQueue::PutData(Entry& entry, const uint8_t* data, uint32_t bytes) const {
  const bool small = bytes <= kSmallDataBytes;
  uint8_t* place = small ? reinterpret_cast<uint8_t*>(&entry.cqe) : entry.data;
  std::memset(place, 0, small ? kSmallDataBytes : sizeof entry.data);
  std::memcpy(place, data, bytes);
  entry.cqe.op_own |= small ? MLX5_INLINE_SCATTER_32 : MLX5_INLINE_SCATTER_64;
}

uint32_t CompletionQueue::consumed() const {
  uint32_t recorded = consumed_;
  ReadRecord(record_ + kConsumerWord, recorded);
  return recorded;
}

uint32_t CompletionQueue::Unconsumed(uint32_t consumed) const { return (produced_ - consumed) & kNumberMask; }

bool CompletionQueue::Publish(const nic::QueuePair& qp, Entry& entry, bool solicited) {
  if (broken_) return false;
  const auto is_full = [this] { return !ignores_overrun_ && Unconsumed(consumed_) >= ring_.count; };
  if (is_full()) ReadRecord(record_ + kConsumerWord, consumed_);
  if (is_full()) {
    broken_ = true;
    adapter.engine.ReportFault(qp, Fault::kCompletionQueueOverrun);
  } else {
    // An error CQE keeps its syndromes in those bytes.
    const int opcode = entry.cqe.op_own >> kOpcodeShift;
    if (has_timestamps_ && opcode != MLX5_CQE_REQ_ERR && opcode != MLX5_CQE_RESP_ERR) {
      entry.cqe.timestamp = htobe64(adapter.engine.clock.Now());
    }
    Seal(entry.cqe);
    const auto* bytes = reinterpret_cast<const uint8_t*>(&entry.cqe);
    adapter.engine.observers.Tell(&Observer::OnCompletion, qp, *this, bytes, sizeof entry.cqe);
    broken_ = !Store(entry);
  }
  if (broken_) {
    events.Raise(IBV_EVENT_CQ_ERR);
    return false;
  }
  ++produced_;
  for (; !waiters_.empty(); waiters_.erase(waiters_.begin())) {
    if (nic::QueuePair* waiter = adapter.queue_pairs.Find(*waiters_.begin())) adapter.engine.Schedule(*waiter);
  }
  ++since_event_;
  if (since_solicited_ != UINT32_MAX) ++since_solicited_;
  if (solicited) since_solicited_ = 0;
  if (arming_ == Arming::kAny || (arming_ == Arming::kSolicited && solicited)) Notify();
  return true;
}

bool CompletionQueue::HasWritten(uint32_t index, const nic::QueuePair& waiter) {
  const bool written = Unconsumed(index + 1) <= kNumberMask / 2;
  if (!written) waiters_.insert(waiter.number);
  return written;
}

// Sets the owner bit, and the signature that makes the entry's bytes and its index XOR to 0xff.
void CompletionQueue::Seal(mlx5_cqe64& cqe) const {
  if (produced_ & ring_.count) cqe.op_own |= MLX5_CQE_OWNER_MASK;
  uint64_t words[sizeof cqe / sizeof(uint64_t)];
  std::memcpy(words, &cqe, sizeof cqe);
  uint64_t sum = produced_ & kNumberMask;
#pragma GCC unroll 8
  for (const uint64_t word : words) sum ^= word;
#pragma GCC unroll 3
  for (const int shift : {32, 16, 8}) sum ^= sum >> shift;
  cqe.signature = static_cast<uint8_t>(~sum);
}

// False if the ring has gone.
bool CompletionQueue::Store(const Entry& entry) {
  const size_t index = is_collapsed_ ? 0 : produced_ & (ring_.count - 1);
  uint8_t* const slot = ring_.entries + index * ring_.entry_bytes;
  if (withholds_) withheld_.emplace_back(slot, entry);
  return withholds_ || Guarded([&] { Write(slot, entry); });
}

void CompletionQueue::WriteWithheld() {
  withholds_ = false;
  Guarded([&] {
    for (const auto& [slot, entry] : withheld_) Write(slot, entry);
  });
  withheld_.clear();
}

Span CompletionQueue::own_pages() const {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t bytes = size_t{ring_.count} * ring_.entry_bytes;
  const bool is_alone = reinterpret_cast<uintptr_t>(ring_.entries) % page == 0 && (bytes >= page || owns_last_page_);
  return is_alone ? Span{ring_.entries, std::max(bytes, page)} : Span{};
}

// The last four bytes hand the entry to the program, so they are stored last and at once. Some programs watch the
// owner bit, and others only the WQE counter beside it.
void CompletionQueue::Write(uint8_t* slot, const Entry& entry) const {
  constexpr size_t kLastWord = offsetof(mlx5_cqe64, wqe_counter);
  if (entry.cqe.op_own & MLX5_INLINE_SCATTER_64) std::memcpy(slot, entry.data, sizeof entry.data);
  uint8_t* cqe = slot + ring_.entry_bytes - sizeof entry.cqe;
  std::memcpy(cqe, &entry.cqe, kLastWord);
  uint32_t word;
  std::memcpy(&word, reinterpret_cast<const uint8_t*>(&entry.cqe) + kLastWord, sizeof word);
  __atomic_store_n(reinterpret_cast<uint32_t*>(cqe + kLastWord), word, __ATOMIC_RELEASE);
}

// Takes up the arming that the record holds. False if there is none.
bool CompletionQueue::ReadArming(uint32_t& arm) {
  if (!listens_ || !ReadRecord(record_ + kArmWord, arm)) return false;
  // The library advances the sequence number for each event that it reads, so any other is an arming already used.
  if (((arm >> kArmSequenceShift ^ events_sent_) & kArmSequenceMask) != 0) return false;
  if (arming_ != Arming::kAny) arming_ = arm & MLX5_CQ_DB_REQ_NOT_SOL ? Arming::kSolicited : Arming::kAny;
  return true;
}

void CompletionQueue::TakeArming() {
  uint32_t arm;
  ReadArming(arm);
}

void CompletionQueue::OnArmDoorbell() {
  uint32_t arm;
  if (!ReadArming(arm)) return;
  // Entries that were there at the last event raise no other, even if nobody has polled them.
  const uint64_t unseen = std::min<uint64_t>(Unconsumed(arm), since_event_);
  if (arming_ == Arming::kAny ? unseen != 0 : since_solicited_ < unseen) Notify();
}

void CompletionQueue::Notify() {
  arming_ = Arming::kNone;
  since_event_ = 0;
  ++events_sent_;
  channel.Raise();
}

// The old ring ends with a marker, and the library copies the entries before it to the new one.
void CompletionQueue::Resize(Ring ring) {
  Require(!broken_ && ring.entry_bytes == ring_.entry_bytes);
  Require(ReadRecord(record_ + kConsumerWord, consumed_), EFAULT);
  Require(Unconsumed(consumed_) < std::min(ring.count, ring_.count));
  Entry marker{};
  marker.cqe.op_own = MLX5_CQE_RESIZE_CQ << kOpcodeShift;
  Seal(marker.cqe);
  Require(Store(marker), EFAULT);
  ++produced_;
  // The library skips the marker, but records that only when it next polls.
  ++consumed_;
  const uint32_t consumed = htobe32(consumed_ & kNumberMask);
  GuardedCopy(record_ + kConsumerWord, &consumed, sizeof consumed);
  ring_ = ring;
}

bool CompletionQueue::PresetCounter(uint32_t produced) {
  produced_ = consumed_ = produced;
  return true;
}

}  // namespace wqekit::nic::mlx5
