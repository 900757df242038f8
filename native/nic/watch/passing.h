#pragma once

#include <vector>

#include "nic/watch/completion_view.h"
#include "nic/watch/send_ledger.h"

namespace wqekit::nic::watch {

// Finds earlier work that a WQE may pass, and shares memory or a key with. A missing fence alone is no mistake.
class Passing {
 public:
  explicit Passing(Ledgers& ledgers) : ledgers_(ledgers) {}

  // For the ledger's newest WQE.
  void Check(SendLedger& ledger, const Posted& later);

 private:
  void CheckOtherQueues(SendLedger& ledger, const Posted& later);

  Ledgers& ledgers_;
  // The queue pairs that may have a READ, an atomic or a local operation in flight.
  std::vector<const QueuePair*> fetching_;
};

}  // namespace wqekit::nic::watch
