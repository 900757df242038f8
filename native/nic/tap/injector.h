// Makes things go wrong on purpose, and the same things on every run.
#pragma once

#include <string>
#include <vector>

#include "nic/core/observer.h"
#include "nic/core/scheduler.h"
#include "nic/tap/recorder.h"

namespace wqekit::nic::tap {

class Injector final : public Observer, public Policy {
 public:
  // `recorder` is told of each injection.
  Injector(const Clock& clock, Recorder& recorder) : clock_(clock), recorder_(recorder) {}

  // Takes the rules as src/run/faults.ts writes them. False when they are malformed.
  bool Parse(const std::string& text);

  // Counts a WQE and applies the rules that pick it.
  void OnFetch(const QueuePair& qp, Work& work) override;
  Nanoseconds HoldUntil(Stage stage, const QueuePair&, const Work* work) override {
    return stage == Stage::kGather ? work->plan.gather_at : 0;
  }
  bool Reaches(const Request&) override { return clock_.Now() >= cut_until_; }

 private:
  enum Action : uint32_t { kFail, kDelay, kCut };

  struct Rule {
    uint32_t action;
    // The rule picks WQE number `first`, and then one in each `period` if that is not 0.
    uint64_t first;
    uint64_t period;
    // Of those, it acts on this many in 2^32.
    uint64_t chance;
    uint64_t seed;
    // A status, or a time in nanoseconds. A cut of no time is for good.
    uint64_t amount;
  };

  bool Picks(const Rule& rule, size_t position) const;

  const Clock& clock_;
  Recorder& recorder_;
  std::vector<Rule> rules_;
  uint64_t count_ = 0;
  Nanoseconds cut_until_ = 0;
};

}  // namespace wqekit::nic::tap
