// The sending half of a queue pair: takes work through its stages, retries its requests, and completes it in order.
#pragma once

#include <vector>

#include "nic/core/link.h"
#include "nic/core/work.h"

namespace wqekit::nic {

class QueuePair;

class Requester {
 public:
  explicit Requester(QueuePair& qp);

  // Takes one turn, and says whether it wants another.
  bool Run();
  // Writes the completions that a policy has stopped holding, ahead of the next turn.
  void RetireReleased();
  void OnResponse(const Response& response, Payload payload);
  void OnTimer();
  void OnPeerLost(uint32_t node);
  // Drops all work, with no completions.
  void Reset();
  bool idle() const { return oldest_ == nullptr; }
  // The first work that waits for more than its completion, if there is any.
  const Work* oldest_unfinished() const { return undone_; }

  // The scheduler's note of when this queue pair is due its next turn.
  Nanoseconds held_until = kNever;

 private:
  // requester/stages.cpp. Each bool is false when there is nothing to do until something else happens.
  bool Advance();
  bool FlushOne();
  bool FetchRung();
  bool Fetch(bool header_only);
  bool Issue(Work& work);
  void AnnounceTurn(Work& work);
  void Start(Work& work);
  bool MustWaitForEarlier(const Work& work) const;
  void NoteWhetherWaiting();
  void Retire();
  void CompleteOldest();

  // requester/transport.cpp: requests in sequence, their responses and their retries.
  Status Prepare(Work& work);
  bool SendFragment(Work& work);
  bool Gather(const Work& work, uint32_t offset, uint32_t length);
  Work* OldestInFlight() const;
  void TakeResponse(const Response& response, Payload payload);
  void Acknowledge(Work& work);
  Status StoreResult(Work& work, uint32_t offset, uint32_t length, const Response& response, Payload payload);
  void Refuse(Work& work, Verdict verdict, uint8_t rnr_timer);
  void RetryOrFail(Work& work, Verdict verdict, uint8_t rnr_timer);
  void Rewind();
  void RetryAfterTimeout(Work& work);
  void RetryAfterRnr(Work& work, uint8_t rnr_timer);
  void WaitForRoom();
  void Wait(Nanoseconds delay, bool bounded);
  uint64_t in_flight() const { return next_sequence_ - awaited_sequence_; }

  // requester/passing.cpp: work that takes effect out of order, which only a Plan brings about.
  bool MustWaitForPostponed(const Work& work) const;
  void Postpone(Work& work);
  void AnnouncePassing(const Work& work) const;
  void KeepInOrder(Work& work);
  bool RunRemainder();
  bool IsNextToLand(const Work& work) const;
  void Poison(Work& work);
  void SendRemainder(Work& work);
  void TakeRemainderResponse(const Response& response, Payload payload);
  void EndRemainder(Work& work);
  bool ChooseOvertaker();
  bool Overtake();

  QueuePair& qp_;
  // Fetched and incomplete work, oldest first. Everything before `undone_` has succeeded, and waits only for its
  // completion. Everything before `unsent_` has been sent in full, or has failed.
  Work* oldest_ = nullptr;
  Work* undone_ = nullptr;
  Work* unsent_ = nullptr;
  Work* newest_ = nullptr;
  uint64_t next_sequence_;
  uint64_t awaited_sequence_;
  // Follows the last request whose answer gives the program a completion or data.
  uint64_t visible_until_ = 0;
  bool needs_answer_ = false;
  // Has no retries left, and fails when the timer ends.
  Work* fails_on_timeout_ = nullptr;
  uint8_t retries_used_ = 0;
  uint8_t rnr_retries_used_ = 0;
  bool waiting_ = false;
  bool running_ = false;

  // Work that has started and has a remainder, oldest first.
  std::vector<Work*> postponed_;
  // The one whose remainder awaits a response. Remainders are numbered apart from other requests.
  Work* landing_ = nullptr;
  uint64_t remainder_sequence_;
  // Work beyond `unsent_` that is being sent ahead of it.
  Work* overtaker_ = nullptr;
  // The last write asked whether its key is relaxed, and what follows depends on the answer.
  bool asked_if_relaxed_ = false;
};

}  // namespace wqekit::nic
