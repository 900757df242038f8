// Shuffles a queue pair's requests. The nth is due at n plus a seeded delay, and leaves once no request that is still
// to come could be due before it. So the order depends on the seed alone, until the sender pauses.
#pragma once

#include <map>

#include "nic/core/random.h"

namespace wqekit::nic::schedule {

template <typename Descriptor>
class Shuffle {
 public:
  // A request is overtaken by fewer than this many others.
  static constexpr uint64_t kWindow = 8;

  explicit Shuffle(uint64_t seed) : seed_(seed), delays_(seed) {}

  size_t size() const { return held_.size(); }

  void Add(const Descriptor& descriptor) {
    held_.emplace(added_ + delays_.Below(kWindow), descriptor);
    ++added_;
  }

  // With `sender_has_paused`, does not wait for what may come.
  bool Take(Descriptor& descriptor, bool sender_has_paused) {
    if (held_.empty() || (!sender_has_paused && held_.begin()->first > added_)) return false;
    descriptor = held_.begin()->second;
    held_.erase(held_.begin());
    return true;
  }

  void Reset() {
    held_.clear();
    added_ = 0;
    delays_ = Random(seed_);
  }

 private:
  const uint64_t seed_;
  Random delays_;
  uint64_t added_ = 0;
  // By when they are due. Of two that are due together, the older goes first.
  std::multimap<uint64_t, Descriptor> held_;
};

}  // namespace wqekit::nic::schedule
