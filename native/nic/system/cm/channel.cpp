#include "nic/system/cm/channel.h"

#include <sys/ioctl.h>

#include <algorithm>

namespace wqekit::nic::cm {

void Channel::Post(const Event& event) {
  events_.push_back(event);
  MatchPipe();
}

void Channel::DropOldest() {
  events_.pop_front();
  MatchPipe();
}

std::vector<Channel::Event> Channel::Withdraw(uint32_t owner) {
  const auto is_kept = [owner](const Event& event) { return event.owner != owner; };
  const auto first = std::stable_partition(events_.begin(), events_.end(), is_kept);
  const std::vector<Event> withdrawn(first, events_.end());
  events_.erase(first, events_.end());
  MatchPipe();
  return withdrawn;
}

void Channel::MatchPipe() const {
  const int pipe = file.descriptor();
  int bytes = 0;
  char byte = 0;
  ioctl(pipe, FIONREAD, &bytes);
  while (static_cast<size_t>(bytes) > events_.size() && read(pipe, &byte, 1) == 1) --bytes;
  while (static_cast<size_t>(bytes) < events_.size() && write(pipe, &byte, 1) == 1) ++bytes;
}

}  // namespace wqekit::nic::cm
