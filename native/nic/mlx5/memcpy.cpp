#include <algorithm>

#include "nic/kernel/card.h"
#include "nic/mlx5/local_operations.h"
#include "nic/mlx5/wqe.h"

namespace wqekit::nic::mlx5 {

Status RunMemcpy(const nic::QueuePair& qp, Work& work) {
  constexpr uint64_t kStatusBufferBytes = 64;
  const Quirks& quirks = static_cast<const nic::Card&>(qp.adapter).quirks;
  if (quirks.no_memcpy || (quirks.memcpy_per_qp && !qp.attributes.memcpy_enabled)) return IBV_WC_LOC_QP_OP_ERR;
  WqeReader reader(work);
  TakeControl(reader);
  // The metadata segment has its key and address where a data segment has them.
  mlx5_wqe_data_seg metadata;
  mlx5_wqe_data_seg source_segment;
  mlx5_wqe_data_seg target_segment;
  if (!reader.Take(metadata) || !reader.Take(source_segment) || !reader.Take(target_segment)) {
    return IBV_WC_LOC_QP_OP_ERR;
  }
  if (be32toh(source_segment.byte_count | target_segment.byte_count) & MLX5_INLINE_SEG) return IBV_WC_LOC_QP_OP_ERR;
  const Segment source = PointerOf(source_segment);
  const Segment target = PointerOf(target_segment);
  if (source.length > 1u << kLogMaxMemcpyBytes || target.length < source.length) return IBV_WC_LOC_LEN_ERR;

  const KeyTable& keys = qp.adapter.keys;
  const Accessor reading = qp.AccessorFor(kAccessLocalRead);
  const Accessor writing = qp.AccessorFor(IBV_ACCESS_LOCAL_WRITE);
  if (!keys.Check(writing, {be32toh(metadata.lkey), be64toh(metadata.addr), kStatusBufferBytes}) ||
      !keys.Check(reading, {source.key, source.address, source.length}) ||
      !keys.Check(writing, {target.key, target.address, source.length})) {
    return IBV_WC_LOC_PROT_ERR;
  }

  Spans& from = qp.engine.requester_spans;
  Spans& to = qp.engine.responder_spans;
  for (uint32_t offset = 0; offset < source.length; offset += kMaxFragmentBytes) {
    const uint32_t bytes = std::min(kMaxFragmentBytes, source.length - offset);
    from.clear();
    to.clear();
    if (!keys.Resolve(reading, {source.key, source.address + offset, bytes}, from) ||
        !keys.Resolve(writing, {target.key, target.address + offset, bytes}, to)) {
      return IBV_WC_LOC_PROT_ERR;
    }
    qp.engine.observers.Tell(&Observer::OnPlace, Payload(to), false);
    if (Copy(Payload(to), Payload(from)) != CopyResult::kDone) return IBV_WC_LOC_PROT_ERR;
  }
  return IBV_WC_SUCCESS;
}

}  // namespace wqekit::nic::mlx5
