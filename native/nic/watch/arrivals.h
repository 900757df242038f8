// The receives of one CQ that have been filled, and whose completions the program has yet to poll. For all that it
// knows, the card is still writing their buffers.
#pragma once

#include <deque>
#include <optional>

#include "nic/core/report.h"
#include "nic/watch/memory.h"

namespace wqekit::nic::watch {

// One buffer of a receive.
struct Filled {
  Buffer buffer;
  uint32_t qpn;
  uint32_t slot;
  uint32_t site;
};

struct Arrival : Filled {
  // Of its CQE.
  uint32_t index;
  // Null if the message came from another process. `serial` is its WQE's.
  const QueuePair* sender;
  uint64_t serial;
};

class Arrivals {
 public:
  void Add(const Arrival& arrival) { list_.push_back(arrival); }
  // The program may have seen the CQEs before `index`. With `proven`, it has only now.
  void Pass(uint32_t index, bool proven);
  // Sends the report if the program goes on to poll that completion. One that it never polls harms nobody.
  void Suspect(const Arrival& arrival, const Report& report) { suspicion_.emplace(arrival.index, report); }

  const std::deque<Arrival>& list() const { return list_; }

 private:
  std::deque<Arrival> list_;
  std::optional<std::pair<uint32_t, Report>> suspicion_;
};

}  // namespace wqekit::nic::watch
