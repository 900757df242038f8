#include "nic/watch/arrivals.h"

#include "nic/watch/completion_view.h"

namespace wqekit::nic::watch {

void Arrivals::Pass(uint32_t index, bool proven) {
  while (!list_.empty() && IsBefore(list_.front().index, index)) list_.pop_front();
  if (!suspicion_ || !IsBefore(suspicion_->first, index)) return;
  if (proven) suspicion_->second.Send();
  suspicion_.reset();
}

}  // namespace wqekit::nic::watch
