#include <algorithm>

#include "nic/ethernet/packet.h"
#include "nic/mlx5/local_operations.h"
#include "nic/mlx5/wqe.h"

namespace wqekit::nic::mlx5 {
namespace {

constexpr size_t kFixedBytes = offsetof(mlx5_wqe_eth_seg, inline_hdr_start);
constexpr uint16_t kHeaderLengthMask = 0x3ff;
// These ask for a VLAN tag or a trailer to be inserted.
constexpr uint16_t kInsertionFlags = 0xc000;
constexpr uint16_t kMssMask = 0x3fff;
// What a ConnectX-4 Lx reported for a SEND with no inline header.
constexpr uint8_t kShortHeaderVendorStatus = 0x68;

void TransmitInSegments(const nic::QueuePair& qp, const Frame& large, size_t header_bytes, size_t mss,
                        Checksums checksums) {
  const size_t payload_bytes = large.size() - header_bytes;
  size_t offset = 0;
  uint32_t number = 0;
  do {
    const size_t bytes = std::min(mss, payload_bytes - offset);
    Frame frame = CutSegment(large, header_bytes, offset, bytes, number++);
    FillChecksums(frame, checksums);
    qp.engine.Transmit(qp, frame);
    offset += bytes;
  } while (offset < payload_bytes);
}

}  // namespace

Status RunEthernetSend(const nic::QueuePair& qp, Work& work) {
  WqeReader reader(work);
  const bool is_tso = TakeControl(reader).opcode == MLX5_OPCODE_TSO;
  mlx5_wqe_eth_seg ethernet;
  if (!reader.Peek(ethernet, kFixedBytes)) return IBV_WC_LOC_QP_OP_ERR;
  if (be16toh(ethernet.inline_hdr_sz) & kInsertionFlags) {
    qp.engine.ReportFault(qp, Fault::kNotModelled);
    return IBV_WC_LOC_QP_OP_ERR;
  }
  const uint32_t header_bytes = be16toh(ethernet.inline_hdr_sz) & kHeaderLengthMask;
  const uint32_t mss = be16toh(ethernet.mss) & kMssMask;
  work.segments.Add({reader.position() + kFixedBytes, 0, 0, header_bytes});
  if (!reader.Skip(kFixedBytes + header_bytes) || (is_tso && mss == 0)) return IBV_WC_LOC_QP_OP_ERR;
  const Status status = TakeDataSegments(reader, true, work.segments);
  if (status != IBV_WC_SUCCESS) return status;
  if (header_bytes < kMinInlineHeaderBytes) {
    work.vendor_status = kShortHeaderVendorStatus;
    return IBV_WC_LOC_LEN_ERR;
  }
  const uint64_t bytes = work.segments.bytes();
  if (bytes > (is_tso ? kMaxTsoBytes + header_bytes : kMaxFrameBytes)) return IBV_WC_LOC_LEN_ERR;

  Frame frame(bytes);
  const Span target{frame.data(), frame.size()};
  Spans& source = qp.engine.requester_spans;
  source.clear();
  if (!work.segments.Resolve(qp.adapter.keys, qp.AccessorFor(kAccessLocalRead), 0, bytes, source) ||
      Copy(Payload(target), Payload(source)) != CopyResult::kDone) {
    return IBV_WC_LOC_PROT_ERR;
  }

  const Checksums checksums{(ethernet.cs_flags & MLX5_ETH_WQE_L3_CSUM) != 0,
                            (ethernet.cs_flags & MLX5_ETH_WQE_L4_CSUM) != 0};
  if (is_tso) {
    TransmitInSegments(qp, frame, header_bytes, mss, checksums);
  } else {
    FillChecksums(frame, checksums);
    qp.engine.Transmit(qp, frame);
  }
  return IBV_WC_SUCCESS;
}

}  // namespace wqekit::nic::mlx5
