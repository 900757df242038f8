// The sending half of a queue pair: cuts work into requests, retries them, and completes work in order.
#pragma once

#include "nic/core/work.h"

namespace wqekit::nic {

class QueuePair;

class Requester {
 public:
  explicit Requester(QueuePair& qp);

  // Takes one turn, and says whether it wants another.
  bool Run();
  void OnResponse(const Response& response, Payload payload);
  void OnTimer();
  void OnPeerLost(uint32_t node);
  // Drops all work, with no completions.
  void Reset();
  bool idle() const { return oldest_ == nullptr; }

 private:
  // Each of these returns false when there is nothing to do until something else happens.
  bool Advance();
  bool FlushOne();
  bool Fetch(bool header_only);
  bool Issue(Work& work);
  bool SendFragment(Work& work);

  Status Prepare(Work& work);
  bool MustWaitForEarlier(const Work& work) const;
  void Retire();
  void CompleteOldest();
  Work* OldestInFlight() const;
  void Acknowledge(Work& work);
  Status StoreResult(Work& work, const Response& response, Payload payload);
  void Refuse(Work& work, Verdict verdict, uint8_t rnr_timer);
  void Rewind();
  void RetryAfterTimeout(Work& work);
  void RetryAfterRnr(Work& work, uint8_t rnr_timer);
  void Wait(Nanoseconds delay, bool bounded);
  uint64_t in_flight() const { return next_sequence_ - awaited_sequence_; }

  QueuePair& qp_;
  // Fetched and incomplete work, oldest first. Everything before `unsent_` has been sent in full, or has failed.
  Work* oldest_ = nullptr;
  Work* newest_ = nullptr;
  Work* unsent_ = nullptr;
  uint64_t next_sequence_;
  uint64_t awaited_sequence_;
  // Has no retries left, and fails when the timer ends.
  Work* fails_on_timeout_ = nullptr;
  uint8_t retries_used_ = 0;
  uint8_t rnr_retries_used_ = 0;
  bool waiting_ = false;
  bool running_ = false;
};

}  // namespace wqekit::nic
