#include "nic/mlx5/receive_rings.h"

#include "nic/mlx5/doorbell_page.h"
#include "nic/mlx5/wqe.h"

namespace wqekit::nic::mlx5 {

ReceiveRing ReceiveRing::At(uint64_t address, uint32_t count, uint32_t stride, const uint32_t* record) {
  if (count == 0) return {};
  Require(IsPowerOfTwo(count) && count <= kMaxRingEntries && stride >= kOctoword && stride <= kMaxReceiveWqeBytes);
  Require(IsMapped(address, uint64_t{count} * stride), EFAULT);
  return {HostPointer(address), count, stride, record};
}

uint16_t ReceiveRing::Waiting() const {
  uint32_t posted;
  return count != 0 && ReadRecord(record, posted) ? static_cast<uint16_t>(posted - consumed) : 0;
}

bool ReceiveRing::Copy(uint32_t index, uint8_t* bytes) const {
  return GuardedCopy(bytes, entries + size_t{index & (count - 1)} * stride, stride);
}

uint16_t ReceiveRing::Read(uint32_t index, uint32_t header_bytes, ReceiveWork& work) const {
  work.status = IBV_WC_SUCCESS;
  work.completion_data_limit = kMaxCompletionData;
  work.segments.Clear();
  uint8_t bytes[kMaxReceiveWqeBytes];
  if (!Copy(index, bytes)) {
    work.status = IBV_WC_LOC_QP_OP_ERR;
    return 0;
  }
  WqeReader reader(bytes, stride);
  mlx5_wqe_srq_next_seg header{};
  reader.Take(header, header_bytes);
  for (mlx5_wqe_data_seg segment; reader.Take(segment) && be32toh(segment.lkey) != MLX5_INVALID_LKEY;) {
    if (be32toh(segment.byte_count) & MLX5_INLINE_SEG) work.status = IBV_WC_LOC_QP_OP_ERR;
    // libmlx5 would take a count of zero as zero, not as 2 GiB, when it copied out of a CQE.
    if (segment.byte_count == 0) work.completion_data_limit = 0;
    work.segments.Add(PointerOf(segment));
  }
  return be16toh(header.next_wqe_index);
}

uint32_t SharedReceiveQueue::header_bytes() const {
  return order_ == Order::kBasicCyclic ? 0 : sizeof(mlx5_wqe_srq_next_seg);
}

uint32_t SharedReceiveQueue::After(uint32_t index) const {
  ReceiveWork work;
  return (order_ == Order::kLinkedList ? ring_.Read(index, header_bytes(), work) : index + 1) & (ring_.count - 1);
}

uint32_t SharedReceiveQueue::Fetch(ReceiveWork& work) {
  const uint16_t waiting = ring_.Waiting();
  if (waiting == 0) return 0;
  ++ring_.consumed;
  work.tag = head_;
  const uint16_t link = ring_.Read(head_, header_bytes(), work);
  head_ = (order_ == Order::kLinkedList ? link : head_ + 1) & (ring_.count - 1);
  return waiting;
}

}  // namespace wqekit::nic::mlx5
