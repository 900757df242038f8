#include "nic/mlx5/leniency.h"

#include "nic/core/report.h"
#include "nic/kernel/transitions.h"

namespace wqekit::nic::mlx5 {
namespace {

Report ReportOf(const char* name, const QueuePair& qp, const Work& work) {
  return Report(name).On(qp).Index(work.tag).Site(qp.post_site);
}

// The fabric routes by GID alone. A card puts the vector's MAC on the frame as it stands.
void ExamineRoceVector(const QueuePair& qp, Work& work) {
  WqeReader reader(work);
  TakeControl(reader);
  mlx5_wqe_av vector{};
  reader.Take(vector);
  Mac mac;
  std::memcpy(mac.data(), vector.rmac, mac.size());
  // A MAC that was left out shows in the bytes alone, so the validator finds that one.
  if (mac != Mac{} && mac != MacOf(work.request.destination.gid)) ReportOf("av-wrong-mac", qp, work).Send();
  const uint32_t index = work.request.source_gid_index;
  if (index >= GidCountOf(*qp.port)) ReportOf("av-empty-gid-index", qp, work).Number("index", index).Send();
}

// libmlx5 copies a result out of a CQE only for a read or a plain atomic.
void ExamineMaskedAtomic(const QueuePair& qp, const Work& work) {
  if (!qp.posts_through_library || !work.signaled) return;
  if (work.segments.bytes() > qp.rings().requested_completion_data) return;
  ReportOf("masked-result-in-cqe", qp, work).Send();
}

}  // namespace

void ReportLeniencies(const QueuePair& qp, Work& work) {
  const bool has_vector = qp.service() == Service::kUd || qp.service() == Service::kDcInitiator;
  if (has_vector && work.request.destination.network == Network::kEthernet) ExamineRoceVector(qp, work);
  if (work.opcode == MLX5_OPCODE_ATOMIC_MASKED_CS || work.opcode == MLX5_OPCODE_ATOMIC_MASKED_FA)
    ExamineMaskedAtomic(qp, work);
}

}  // namespace wqekit::nic::mlx5
