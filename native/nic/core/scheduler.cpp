#include "nic/core/scheduler.h"

#include <algorithm>
#include <utility>

#include "nic/core/queue_pair.h"

namespace wqekit::nic {

void Scheduler::Remove(const Policy& policy) {
  policies_.erase(std::find(policies_.begin(), policies_.end(), &policy));
  Reconsider();
}

void Scheduler::SetSchedule(std::unique_ptr<Policy> schedule) {
  policies_.erase(std::remove(policies_.begin(), policies_.end(), schedule_.get()), policies_.end());
  schedule_ = std::move(schedule);
  if (schedule_) Add(*schedule_);
  Reconsider();
}

bool Scheduler::fetches_ahead() const {
  if (policies_.empty()) return false;
  return std::any_of(policies_.begin(), policies_.end(), [](const Policy* policy) { return policy->fetches_ahead(); });
}

bool Scheduler::Ask(Stage stage, QueuePair& qp, const Work* work) {
  const auto latest = [&] {
    Nanoseconds until = 0;
    for (Policy* policy : policies_) until = std::max(until, policy->HoldUntil(stage, qp, work));
    return until;
  };
  const Nanoseconds until = latest();
  if (until == 0) return false;
  const Nanoseconds now = engine_.clock.Now();
  // A thread that loses its core in between finds even a fresh answer in the past. Only one given after `now` lets go.
  return HoldsUntil(qp, until > now ? until : latest(), now);
}

bool Scheduler::HoldsUntil(QueuePair& qp, Nanoseconds until) { return HoldsUntil(qp, until, engine_.clock.Now()); }

bool Scheduler::HoldsUntil(QueuePair& qp, Nanoseconds until, Nanoseconds now) {
  if (until <= now) return false;
  Nanoseconds& held_until = qp.requester.held_until;
  if (held_until == kNever) held_.push_back(&qp);
  held_until = std::min({held_until, until, kNever - 1});
  next_release_ = std::min(next_release_, held_until);
  return true;
}

bool Scheduler::Release(Nanoseconds now) {
  if (held_.empty() || now < next_release_) return false;
  next_release_ = kNever;
  size_t kept = 0;
  for (QueuePair* qp : held_) {
    if (qp->requester.held_until > now) {
      next_release_ = std::min(next_release_, qp->requester.held_until);
      held_[kept++] = qp;
    } else {
      qp->requester.held_until = kNever;
      engine_.Schedule(*qp);
    }
  }
  held_.resize(kept);
  return true;
}

bool Scheduler::SkipToNextRelease() {
  if (held_.empty()) return false;
  engine_.clock.AdvanceTo(next_release_);
  return Release(engine_.clock.Now());
}

void Scheduler::Forget(QueuePair& qp) {
  Tell(&Policy::OnForget, qp);
  if (std::exchange(qp.requester.held_until, kNever) == kNever) return;
  held_.erase(std::find(held_.begin(), held_.end(), &qp));
  if (held_.empty()) next_release_ = kNever;
}

}  // namespace wqekit::nic
