// The last few requests that were kept from taking effect, so that the journal can say which were overtaken.
#pragma once

#include <algorithm>
#include <array>

#include "nic/core/queue_pair.h"

namespace wqekit::nic::schedule {

class Laggards {
 public:
  struct Laggard {
    const QueuePair* qp = nullptr;
    const char* name = "";
    // Counts the doorbells of all queue pairs.
    uint64_t doorbell = 0;
    Nanoseconds until = 0;
  };

  void Add(const Laggard& laggard) {
    const auto ends_sooner = [](const Laggard& one, const Laggard& other) { return one.until < other.until; };
    *std::min_element(list_.begin(), list_.end(), ends_sooner) = laggard;
  }

  // One that another queue pair rang before `doorbell`, and that is still held. Null if there is none.
  const Laggard* OvertakenBy(const QueuePair& qp, uint64_t doorbell, Nanoseconds now) const {
    const auto found = std::find_if(list_.begin(), list_.end(), [&](const Laggard& laggard) {
      return laggard.until > now && laggard.qp != &qp && laggard.doorbell < doorbell;
    });
    return found == list_.end() ? nullptr : &*found;
  }

  void Forget(const QueuePair& qp) {
    for (Laggard& laggard : list_) {
      if (laggard.qp == &qp) laggard = {};
    }
  }

 private:
  std::array<Laggard, 8> list_;
};

}  // namespace wqekit::nic::schedule
