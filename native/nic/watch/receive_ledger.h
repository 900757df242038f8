// The receives that wait in one ring. They have no doorbell, so the ring is read when a message comes, and now and
// then.
#pragma once

#include <deque>
#include <set>

#include "nic/mlx5/queue_pair.h"
#include "nic/watch/arrivals.h"
#include "nic/watch/pending_report.h"
#include "nic/watch/regions.h"

namespace wqekit::nic::watch {

class ReceiveLedger {
 public:
  explicit ReceiveLedger(const mlx5::QueuePair& qp);
  explicit ReceiveLedger(const mlx5::SharedReceiveQueue& srq);

  // Shows the observers each receive that was posted since the last call, and checks it against the others. `qp` is one
  // that takes from the ring.
  void CatchUp(const QueuePair& qp, uint32_t site);
  // The oldest receive is about to be filled, so now its keys must hold. Appends its buffers to `filled`.
  void CheckOldest(const QueuePair& qp, Regions& regions, std::vector<Filled>& filled);

  PendingReport overlap;

 private:
  struct Waiting {
    uint16_t slot;
    uint16_t buffer_count;
    uint32_t site;
  };

  void CheckRecord(const QueuePair& qp);
  void DropOldest();
  void Enter(const QueuePair& qp, uint16_t slot, uint32_t site);
  void CheckOverlap(const QueuePair& qp, const Buffer& buffer, const Waiting& receive);
  void Show(const QueuePair& qp, const Waiting& receive, bool is_taken) const;

  const mlx5::ReceiveRing& ring_;
  // Null for a queue pair's own ring.
  const mlx5::SharedReceiveQueue* const shared_;
  const ReceiveEntry::Header header_;
  // The ring's counter at the first of `waiting_`.
  uint16_t oldest_ = ring_.consumed;
  std::deque<Waiting> waiting_;
  // The buffers of all that wait, in order, and their starts and lengths in the program's memory.
  std::deque<Buffer> buffers_;
  std::set<std::pair<uint64_t, uint64_t>> ranges_;
  bool has_had_receives_ = false;
  bool reported_record_ = false;
  bool looks_for_overlap_ = true;
};

}  // namespace wqekit::nic::watch
