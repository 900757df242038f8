#include "nic/mlx5/completion_queue.h"
#include "nic/mlx5/local_operations.h"
#include "nic/mlx5/wqe.h"

namespace wqekit::nic::mlx5 {

Status RunDump(const nic::QueuePair& qp, Work& work) {
  WqeReader reader(work);
  TakeControl(reader);
  mlx5_wqe_data_seg segment;
  if (!reader.Take(segment) || (be32toh(segment.byte_count) & MLX5_INLINE_SEG)) return IBV_WC_LOC_QP_OP_ERR;
  const Segment source = PointerOf(segment);
  const Key* key = qp.adapter.keys.Check(qp.AccessorFor(kAccessLocalRead), {source.key, source.address, source.length});
  return key != nullptr ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

bool MustWait(const nic::QueuePair& qp, Work& work) {
  struct {
    uint8_t reserved[8];
    __be32 max_index;
    __be32 cqn;
  } segment;
  WqeReader reader(work);
  TakeControl(reader);
  nic::CompletionQueue* cq =
      reader.Take(segment) ? qp.adapter.completion_queues.Find(be32toh(segment.cqn) & kNumberMask) : nullptr;
  if (cq != nullptr) return !static_cast<CompletionQueue*>(cq)->HasWritten(be32toh(segment.max_index), qp);
  work.status = IBV_WC_LOC_QP_OP_ERR;
  return false;
}

}  // namespace wqekit::nic::mlx5
