#pragma once

#include <fcntl.h>
#include <rdma/rdma_user_cm.h>

#include <deque>
#include <vector>

#include "nic/kernel/files.h"

namespace wqekit::nic::cm {

// An event channel. The program holds the reading end of a pipe that has a byte for each unread event, so poll, epoll
// and O_NONBLOCK need no hook.
class Channel {
 public:
  struct Event {
    // The id whose count of read events it adds to. For a connection request that is the listener.
    uint32_t owner;
    rdma_ucm_event_resp reply;
  };

  explicit Channel(int program_end) : file(program_end, O_RDWR | O_NONBLOCK) {}

  void Post(const Event& event);
  // Null if there is none.
  const Event* oldest() const { return events_.empty() ? nullptr : &events_.front(); }
  void DropOldest();
  // Takes an id's unread events out, in order.
  std::vector<Event> Withdraw(uint32_t owner);
  // Puts the number of bytes right after a reader has taken one.
  void MatchPipe() const;

  const SharedFile file;

 private:
  std::deque<Event> events_;
};

}  // namespace wqekit::nic::cm
