#pragma once

#include "nic/watch/receive_ledger.h"
#include "nic/watch/view_table.h"

namespace wqekit::nic::watch {

// The ledgers of all the receive rings of mlx5 cards. A shared ring is reported on as that of one of its queue pairs.
class Receives {
 public:
  void Update(const QueuePair& qp, bool is_gone);
  void CatchUp(const QueuePair& qp, uint32_t site);
  void CatchUp(const SharedReceiveQueue& srq, uint32_t site);
  void Audit();
  void OnClosing(const QueuePair& qp);
  void OnRequest(const QueuePair& qp, const Request& request, Regions& regions);

  // The buffers of the receive that the last message took.
  std::vector<Filled> filled;

 private:
  ReceiveLedger& LedgerOf(const SharedReceiveQueue& srq);

  // Of each queue pair that can take receives. One that takes them from a shared ring has null.
  std::unordered_map<const QueuePair*, std::unique_ptr<ReceiveLedger>> own_;
  ViewTable<ReceiveLedger> shared_;
};

}  // namespace wqekit::nic::watch
