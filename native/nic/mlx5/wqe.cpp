#include "nic/mlx5/wqe.h"

#include "nic/core/hot.h"

namespace wqekit::nic::mlx5 {
namespace {

constexpr Parsed kMalformed{IBV_WC_LOC_QP_OP_ERR, true};
constexpr Parsed kNotModelled{IBV_WC_LOC_QP_OP_ERR, false};

constexpr uint32_t kInlineLengthMask = 0x3ff;
constexpr int kFenceShift = 5;
constexpr uint8_t kMemcpyOpmod = 1;
constexpr uint8_t kMasked4ByteOpmod = 0x08;
constexpr uint8_t kMasked8ByteOpmod = 0x09;
// In a Q_Key, this bit asks for the queue pair's own.
constexpr uint32_t kOwnQkey = 0x80000000;

// Assigned opcodes that mlx5dv.h does not name, and those that it names but this card does not run.
bool IsAssigned(uint8_t opcode) {
  constexpr uint8_t kReceiveEnable = 0x16, kSendEnable = 0x17, kBindWindow = 0x18, kGetPsv = 0x21;
  constexpr uint8_t kCheckPsv = 0x22, kRemoteGetPsv = 0x26, kRemoteCheckPsv = 0x27;
  constexpr uint8_t kEnhancedMultiPacket = 0x29, kFlowTableAccess = 0x2c, kAccessAso = 0x2d, kLocalMmo = 0x32;
  switch (opcode) {
    case kReceiveEnable:
    case kSendEnable:
    case kBindWindow:
    case MLX5_OPCODE_FMR:
    case MLX5_OPCODE_LOCAL_INVAL:
    case MLX5_OPCODE_CONFIG_CMD:
    case MLX5_OPCODE_SET_PSV:
    case kGetPsv:
    case kCheckPsv:
    case kRemoteGetPsv:
    case kRemoteCheckPsv:
    case MLX5_OPCODE_TAG_MATCHING:
    case kEnhancedMultiPacket:
    case kFlowTableAccess:
    case kAccessAso:
    case kLocalMmo:
      return true;
    default:
      return false;
  }
}

// Modes 2 to 4 wait for reads and atomics at the least. No source says that any of them leaves a local operation out.
Fence FenceOf(const Control& control) {
  const int mode = control.fm_ce_se >> kFenceShift;
  if (mode == 0) return Fence::kNone;
  return mode == MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE >> kFenceShift ? Fence::kSmall : Fence::kFull;
}

// Says what a message opcode does. False for any other opcode.
bool DescribeMessage(const Control& control, Request& request) {
  switch (control.opcode) {
    case MLX5_OPCODE_SEND_INVAL:
      request.flags = Request::kInvalidate;
      return true;
    case MLX5_OPCODE_SEND_IMM:
      request.flags = Request::kImmediate;
      return true;
    case MLX5_OPCODE_SEND:
      return true;
    case MLX5_OPCODE_RDMA_WRITE_IMM:
      request.flags = Request::kImmediate;
      [[fallthrough]];
    case MLX5_OPCODE_RDMA_WRITE:
      request.operation = Operation::kWrite;
      return true;
    case MLX5_OPCODE_RDMA_READ:
      request.operation = Operation::kRead;
      return true;
    case MLX5_OPCODE_ATOMIC_CS:
    case MLX5_OPCODE_ATOMIC_MASKED_CS:
      request.operation = Operation::kCompareSwap;
      return true;
    case MLX5_OPCODE_ATOMIC_FA:
    case MLX5_OPCODE_ATOMIC_MASKED_FA:
      request.operation = Operation::kFetchAdd;
      return true;
    default:
      return false;
  }
}

bool Carries(Service service, const Request& request) {
  if (service == Service::kEthernet) return false;
  if (service == Service::kUd) return request.operation == Operation::kSend && !(request.flags & Request::kInvalidate);
  return service != Service::kUc || !Fetches(request.operation);
}

bool TakeAddressVector(const QueueFacts& queue, WqeReader& reader, Request& request) {
  constexpr uint32_t kGlobal = 1u << 30;
  constexpr int kGidIndexShift = 20;
  constexpr uint32_t kFlowLabelMask = 0xfffff;
  mlx5_wqe_av vector;
  if (!reader.Peek(vector, kOctoword)) return false;
  const bool extended = be32toh(vector.dqp_dct) & MLX5_EXTENDED_UD_AV;
  const bool is_roce = queue.network == Network::kEthernet;
  // The compact form has no room for a GID.
  if ((is_roce && !extended) || !reader.Take(vector, extended ? sizeof vector : kOctoword)) return false;

  const uint32_t route = be32toh(vector.grh_gid_fl);
  request.destination.network = queue.network;
  request.destination.lid = is_roce ? 0 : be16toh(vector.rlid);
  request.destination.has_gid = is_roce || (route & kGlobal);
  std::memcpy(request.destination.gid.data(), vector.rgid, sizeof vector.rgid);
  request.destination_qpn = be32toh(vector.dqp_dct) & kNumberMask;
  request.service_level = vector.stat_rate_sl & 0xf;
  request.traffic_class = vector.tclass;
  request.hop_limit = vector.hop_limit;
  request.flow_label = route & kFlowLabelMask;
  request.source_gid_index = static_cast<uint8_t>(route >> kGidIndexShift);
  const uint32_t qkey = be32toh(vector.key.qkey.qkey);
  request.access_key = qkey & kOwnQkey ? queue.qkey : qkey;
  if (queue.service == Service::kDcInitiator) request.access_key = be64toh(vector.key.dc_key);
  return true;
}

bool TakeTransportSegment(const QueueFacts& queue, WqeReader& reader, Request& request) {
  if (queue.service == Service::kUd || queue.service == Service::kDcInitiator) {
    return TakeAddressVector(queue, reader, request);
  }
  if (queue.service != Service::kXrcInitiator) return true;
  __be32 srq_number;
  if (!reader.Take(srq_number)) return false;
  request.srq_number = be32toh(srq_number) & kNumberMask;
  return true;
}

bool TakeOperands(WqeReader& reader, bool masked, uint32_t width, Request& request) {
  const bool compares = request.operation == Operation::kCompareSwap;
  uint8_t bytes[4 * sizeof(uint64_t)];
  if (!reader.Take(bytes, (masked && compares ? 4 : 2) * width)) return false;
  const auto operand = [&](uint32_t position) {
    uint64_t value = 0;
    for (uint32_t index = 0; index < width; ++index) value = value << 8 | bytes[position * width + index];
    return value;
  };
  request.atomic.swap_or_add = operand(0);
  if (compares) request.atomic.compare = operand(1);
  if (masked && compares) {
    request.atomic.swap_mask = operand(2);
    request.atomic.compare_mask = operand(3);
  }
  if (masked && !compares) request.atomic.field_boundaries = operand(1);
  return true;
}

Parsed ParseAtomic(const Control& control, WqeReader& reader, Work& work) {
  const bool masked = control.opcode == MLX5_OPCODE_ATOMIC_MASKED_CS || control.opcode == MLX5_OPCODE_ATOMIC_MASKED_FA;
  if (masked && control.opmod != kMasked4ByteOpmod && control.opmod != kMasked8ByteOpmod) return kNotModelled;
  const uint32_t width = masked && control.opmod == kMasked4ByteOpmod ? sizeof(uint32_t) : sizeof(uint64_t);
  if (!TakeOperands(reader, masked, width, work.request) || reader.remaining() == 0) return kMalformed;
  // A card that reports IBV_ATOMIC_HCA returns 8-byte results in host order, and only those.
  work.result_is_big_endian = width != sizeof(uint64_t);
  // UCX takes an atomic's result in a CQE as big-endian and libmlx5 as it stands, so only a buffer suits both.
  work.completion_data_limit = 0;
  const Status status = TakeDataSegments(reader, false, work.segments);
  if (status != IBV_WC_SUCCESS) return {status};
  return {work.segments.size() == 1 && work.segments.bytes() == width ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR};
}

Parsed ParseMessage(const QueueFacts& queue, const Control& control, WqeReader& reader, Work& work) {
  Request& request = work.request;
  if (!Carries(queue.service, request) || !TakeTransportSegment(queue, reader, request)) return kMalformed;
  request.immediate = control.immediate;
  if (control.fm_ce_se & MLX5_WQE_CTRL_SOLICITED) request.flags |= Request::kSolicited;
  if (request.operation != Operation::kSend) {
    mlx5_wqe_raddr_seg remote;
    if (!reader.Take(remote)) return kMalformed;
    request.remote_address = be64toh(remote.raddr);
    request.rkey = be32toh(remote.rkey);
  }
  if (IsAtomic(request.operation)) return ParseAtomic(control, reader, work);
  const bool reads = request.operation == Operation::kRead;
  if (reads && work.wqe_bytes > kMaxReadWqeBytes) return kMalformed;
  return {TakeDataSegments(reader, !reads, work.segments)};
}

Parsed ParseLocal(const QueueFacts& queue, const Control& control) {
  switch (control.opcode) {
    case MLX5_OPCODE_NOP:
    case MLX5_OPCODE_SEND:
      return {};
    case MLX5_OPCODE_TSO:
      if (queue.service != Service::kEthernet) return kMalformed;
      return control.opmod == 0 ? Parsed{} : kNotModelled;
    case MLX5_OPCODE_UMR:
      if (queue.service == Service::kUd) return kMalformed;
      return control.opmod == 0 ? Parsed{} : kNotModelled;
    case MLX5_OPCODE_MMO:
      if (queue.service != Service::kRc && queue.service != Service::kDcInitiator) return kMalformed;
      return control.opmod == kMemcpyOpmod ? Parsed{} : kNotModelled;
    case kOpcodeDump:
      return queue.service == Service::kRc || queue.service == Service::kDcInitiator ? Parsed{} : kNotModelled;
    case kOpcodeWait:
      // The other opmods wait on memory and on time.
      return queue.runs_waits && control.opmod == 0 ? Parsed{} : kNotModelled;
    default:
      return IsAssigned(control.opcode) ? kNotModelled : kMalformed;
  }
}

}  // namespace

Status TakeDataSegments(WqeReader& reader, bool allows_inline, SegmentList& segments) {
  for (mlx5_wqe_data_seg segment; reader.Peek(segment);) {
    const uint32_t count = be32toh(segment.byte_count);
    if (!(count & MLX5_INLINE_SEG)) {
      segments.Add(PointerOf(segment));
      reader.Skip(sizeof segment);
      continue;
    }
    const uint32_t length = count & kInlineLengthMask;
    uint8_t* data = reader.position() + sizeof(mlx5_wqe_inl_data_seg);
    if (!allows_inline || !reader.Skip(sizeof(mlx5_wqe_inl_data_seg) + length)) return IBV_WC_LOC_QP_OP_ERR;
    segments.Add({data, 0, 0, length});
  }
  return IBV_WC_SUCCESS;
}

WQEKIT_HOT Parsed ParseWqe(const QueueFacts& queue, Work& work) {
  if (work.wqe_bytes < sizeof(mlx5_wqe_ctrl_seg)) return kMalformed;
  WqeReader reader(work);
  const Control control = TakeControl(reader);
  if (control.qpn != queue.qpn) return kMalformed;
  work.request.service = queue.service;
  work.fence = FenceOf(control);
  const bool is_frame = queue.service == Service::kEthernet && control.opcode == MLX5_OPCODE_SEND;
  if (!is_frame && DescribeMessage(control, work.request)) return ParseMessage(queue, control, reader, work);
  work.request.operation = Operation::kLocal;
  if (control.opcode == MLX5_OPCODE_UMR) work.local = Local::kKeyChange;
  if (control.opcode == MLX5_OPCODE_MMO) work.local = Local::kCopy;
  return ParseLocal(queue, control);
}

}  // namespace wqekit::nic::mlx5
