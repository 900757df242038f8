// Shuffles an SRD queue pair's requests before they are fetched. The nth is due at n plus its lag, and leaves once no
// request that is still to come could be due before it. So the order depends on the lags alone, until the sender
// pauses.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "nic/core/queue_pair.h"

namespace wqekit::nic::schedule {

template <typename Descriptor>
class Shuffle {
 public:
  // With a seed, which is the setting `reorder`, every request gets a lag. Otherwise the schedule gives them.
  Shuffle(QueuePair& qp, std::optional<uint64_t> seed) : qp_(qp), seed_(seed), random_(seed.value_or(0)) {}

  bool is_needed() const { return seed_ || !held_.empty() || qp_.engine.scheduler.schedule() != nullptr; }
  size_t size() const { return held_.size(); }

  void Add(const Descriptor& descriptor) {
    const Lag lag = seed_ ? Lag{random_.Below(Lag::kMostPlaces + 1), qp_.engine.clock.Now() + kPause}
                          : qp_.engine.scheduler.LagOf(qp_);
    held_.emplace(added_ + lag.places, Entry{added_, descriptor});
    ++added_;
    waits_until_ = std::max(waits_until_, lag.until);
  }

  bool Take(Descriptor& descriptor) {
    if (held_.empty()) return false;
    Scheduler& scheduler = qp_.engine.scheduler;
    const auto& [due, entry] = *held_.begin();
    if (due > added_ && qp_.state() != IBV_QPS_ERR && scheduler.HoldsUntil(qp_, waits_until_)) return false;
    if (entry.position > added_ - held_.size()) scheduler.Tell(&Policy::OnShuffled, qp_);
    descriptor = entry.descriptor;
    held_.erase(held_.begin());
    // What comes after a pause is shuffled among itself.
    if (held_.empty()) waits_until_ = 0;
    return true;
  }

  void Reset() {
    held_.clear();
    added_ = waits_until_ = 0;
    random_ = Random(seed_.value_or(0));
  }

 private:
  static constexpr Nanoseconds kPause = kMillisecond;

  struct Entry {
    uint64_t position;
    Descriptor descriptor;
  };

  QueuePair& qp_;
  const std::optional<uint64_t> seed_;
  Random random_;
  uint64_t added_ = 0;
  Nanoseconds waits_until_ = 0;
  // By when they are due. Of two that are due together, the older goes first.
  std::multimap<uint64_t, Entry> held_;
};

}  // namespace wqekit::nic::schedule
