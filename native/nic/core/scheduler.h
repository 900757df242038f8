// Decides when each stage of a send WQE runs. With no policy, every stage runs at once.
#pragma once

#include <memory>
#include <vector>

#include "nic/core/work.h"

namespace wqekit::nic {

class Engine;
class QueuePair;

// In the order in which a WQE goes through them. Each resolves keys and touches memory only when it runs.
enum class Stage {
  // Copies the WQE out of its ring.
  kFetch,
  // Reads the source, and delivers the request.
  kGather,
  // Takes the peer's acknowledgement. Only work that is planned to read its source again stops here.
  kRespond,
  // Does what the work's plan left for later: places data, or runs a local operation.
  kScatter,
  // Retires the work, and writes its completion if it asked for one.
  kComplete,
};

// How far a request on an SRD queue pair falls behind.
struct Lag {
  static constexpr uint64_t kMostPlaces = 7;

  // It lets up to this many later requests go first, and waits for them no longer than `until`.
  uint64_t places = 0;
  Nanoseconds until = 0;
};

// Holds stages back. Every method is called under the device lock.
class Policy {
 public:
  virtual ~Policy() = default;

  // Returns the time, by the engine's clock, before which the stage must not run. The question is asked again then, and
  // on each earlier turn of the queue pair. Some answer must be in the past. There is no work yet at kFetch.
  virtual Nanoseconds HoldUntil(Stage stage, const QueuePair& qp, const Work* work) = 0;

  // Whether WQEs are fetched as soon as they are rung, even while an earlier one waits.
  virtual bool fetches_ahead() const { return false; }
  virtual void OnDoorbell(const QueuePair&) {}
  // Asked only of the schedule, for each SRD request, before its fetch.
  virtual Lag LagOf(const QueuePair&) { return {}; }
  // An SRD request is about to be fetched ahead of one that lags.
  virtual void OnShuffled(const QueuePair&) {}
  // May fill in `work.plan`, just after the fetch.
  virtual void MakePlan(const QueuePair&, Work&) {}
  // `later` takes effect although `earlier`, on the same queue pair, has yet to take effect.
  virtual void OnPassing(const QueuePair&, const Work& /*earlier*/, const Work& /*later*/) {}
  // No policy holds this stage any longer, and it begins. Not called for kFetch or kComplete.
  virtual void OnStage(Stage, const QueuePair&, const Work&) {}
  // As Observer::OnReceiveDue.
  virtual void OnReceiveDue(const QueuePair&) {}
  // The queue pair has been reset or destroyed.
  virtual void OnForget(const QueuePair&) {}
};

class Scheduler {
 public:
  explicit Scheduler(Engine& engine) : engine_(engine) {}

  void Add(Policy& policy) { policies_.push_back(&policy); }
  void Remove(const Policy& policy);
  // Replaces the one policy that the user chooses. Null is the in-order schedule.
  void SetSchedule(std::unique_ptr<Policy> schedule);
  const Policy* schedule() const { return schedule_.get(); }

  template <typename Event, typename... Arguments>
  void Tell(Event event, Arguments&&... arguments) const {
    for (Policy* policy : policies_) (policy->*event)(arguments...);
  }

  // If so, the queue pair gets another turn when the hold ends.
  bool Holds(Stage stage, QueuePair& qp, const Work* work) { return !policies_.empty() && Ask(stage, qp, work); }
  // The same for a hold whose end the caller knows.
  bool HoldsUntil(QueuePair& qp, Nanoseconds until);
  bool fetches_ahead() const;
  Lag LagOf(const QueuePair& qp) { return schedule_ ? schedule_->LagOf(qp) : Lag(); }

  // Gives a turn to each queue pair whose hold has ended by `now`, and says whether there was one.
  bool Release(Nanoseconds now);
  // For a policy that has changed its mind: gives every held queue pair a turn.
  void Reconsider() { Release(kNever); }
  // Moves the clock on to the end of the first hold. False if nothing is held.
  bool SkipToNextRelease();
  // kNever if nothing is held.
  Nanoseconds next_release() const { return next_release_; }
  void Forget(QueuePair& qp);

 private:
  bool Ask(Stage stage, QueuePair& qp, const Work* work);
  bool HoldsUntil(QueuePair& qp, Nanoseconds until, Nanoseconds now);

  Engine& engine_;
  std::vector<Policy*> policies_;
  std::unique_ptr<Policy> schedule_;
  std::vector<QueuePair*> held_;
  Nanoseconds next_release_ = kNever;
};

}  // namespace wqekit::nic
