#pragma once

#include <unordered_map>

#include "nic/watch/send_ledger.h"

namespace wqekit::nic::watch {

// Tells, again and again, what each send queue that cannot go on is waiting for. A process that is killed says nothing
// more, so its last report is what the checker has.
class Stalls {
 public:
  void Audit(SendLedger& ledger, Nanoseconds now);
  // Says at once which waits are over, since the process may be killed before the next audit.
  void NoteProgress();
  // A queue that is full of WQEs which will never complete stays full.
  static void CheckRefusal(SendLedger& ledger, uint32_t site);
  void Forget(const QueuePair& qp) { waiting_.erase(&qp); }

 private:
  struct Wait {
    uint64_t serial;
    uint32_t tag;
    Nanoseconds since;
  };

  std::unordered_map<const QueuePair*, Wait> waiting_;
};

}  // namespace wqekit::nic::watch
