// Which of a queue's completions the program has seen.
//
// A poll through libibverbs is announced, so there the answer is exact. A program that reads the ring itself may see a
// CQE as soon as it exists. Its consumer record proves no more than that it polls so, since it may be stored late or
// never.
#pragma once

#include <deque>

#include "nic/mlx5/completion_queue.h"

namespace wqekit::nic::watch {

class SendLedger;

// What a view needs of the watcher.
class Ledgers {
 public:
  // Null if the queue pair has none, or has been destroyed.
  virtual SendLedger* Find(const QueuePair* qp) = 0;
  virtual void CatchUpWithAll() = 0;

 protected:
  ~Ledgers() = default;
};

class CompletionView {
 public:
  enum class Poller { kUnknown, kLibrary, kProgram };

  CompletionView(const mlx5::CompletionQueue& cq, Ledgers& ledgers) : cq_(cq), ledgers_(ledgers) {}

  // The next CQE is of the sender's WQE at `counter`, or of the receive that this WQE took.
  void AddSend(SendLedger& sender, uint32_t counter);
  void AddReceive(SendLedger& sender, uint32_t counter);

  void OnPoll();
  void OnPolled(uint32_t count);
  // Takes in what the consumer record says, which also moves when the library drops a destroyed queue pair's CQEs.
  void CatchUp();
  void CatchUpWithAll() { ledgers_.CatchUpWithAll(); }

  Poller poller() const { return poller_; }
  bool is_armed() const { return cq_.is_armed(); }

 private:
  struct Mark {
    // Of the CQE, as the consumer record counts.
    uint32_t index;
    bool is_receive;
    const QueuePair* sender;
    uint64_t end;
  };

  void Add(const Mark& mark);
  // Passes the marks of the CQEs before `index`.
  void Advance(uint32_t index, bool proven);

  const mlx5::CompletionQueue& cq_;
  Ledgers& ledgers_;
  std::deque<Mark> marks_;
  Poller poller_ = Poller::kUnknown;
  uint32_t seen_ = cq_.consumed();
  bool is_advancing_ = false;
};

}  // namespace wqekit::nic::watch
