// Keys and memory that go away under WQEs in flight, at either end.
#pragma once

#include "nic/watch/completion_view.h"
#include "nic/watch/regions.h"
#include "nic/watch/send_ledger.h"

namespace wqekit::nic::watch {

// A key was deregistered, or with `unmapped` set, lost those pages.
struct Loss {
  uint32_t key;
  Range unmapped;
  pthread_t thread;

  bool Takes(const Buffer& buffer) const {
    return buffer.key == key && (unmapped.length == 0 || buffer.host.Overlaps(unmapped));
  }
};

// For a ledger on the key's own card.
void CheckLocalLoss(SendLedger& ledger, const Loss& loss);
// For the receives of a CQ on that card.
void CheckArrivals(CompletionView& view, const Adapter& card, const Loss& loss, Ledgers& ledgers);

// Only a requester knows what it has in flight, so the key's owner tells it. A notice is a request that no queue pair
// runs.
Request NoticeOf(const Key& key, const Range& unmapped, const QueuePair& responder, const Visitor& visitor);
inline bool IsNotice(const Request& request) {
  return request.operation == Operation::kLocal && request.service == Service::kUd;
}
// `thread` is the one that let go of the key, if it is in this process.
void CheckRemoteLoss(SendLedger& ledger, const Request& notice, std::optional<pthread_t> thread);

}  // namespace wqekit::nic::watch
