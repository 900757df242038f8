// Keys and memory that go away under WQEs in flight, at either end.
#pragma once

#include "nic/watch/regions.h"
#include "nic/watch/send_ledger.h"

namespace wqekit::nic::watch {

// A key was deregistered, or with `unmapped` set, lost those pages.
struct Loss {
  uint32_t key;
  Range unmapped;
};

// For a ledger on the key's own card.
void CheckLocalLoss(SendLedger& ledger, const Loss& loss);

// Only a requester knows what it has in flight, so the key's owner tells it. A notice is a request that no queue pair
// runs.
Request NoticeOf(const Key& key, const Range& unmapped, const QueuePair& responder, const Visitor& visitor);
inline bool IsNotice(const Request& request) {
  return request.operation == Operation::kLocal && request.service == Service::kUd;
}
void CheckRemoteLoss(SendLedger& ledger, const Request& notice);

}  // namespace wqekit::nic::watch
