// Which of a queue's completions the program has seen.
//
// A poll through libibverbs is announced, so there the answer is exact. A program that reads the ring itself may see a
// CQE as soon as it exists, and its consumer record may be stored late or never. So each doorbell draws a veil over the
// ring, and new CQEs stay unseen until the program next touches it.
#pragma once

#include <deque>
#include <optional>

#include "nic/hooks/veil.h"
#include "nic/mlx5/completion_queue.h"
#include "nic/watch/arrivals.h"

namespace wqekit::nic::watch {

class SendLedger;

// What a view needs of the watcher.
class Ledgers {
 public:
  // Null if the queue pair has none, or has been destroyed.
  virtual SendLedger* Find(const QueuePair* qp) = 0;
  virtual void CatchUpWithAll() = 0;
  virtual void TakeUnmappings() = 0;

 protected:
  ~Ledgers() = default;
};

// The counters of a CQ have 24 bits.
inline bool IsBefore(uint32_t one, uint32_t other) { return static_cast<int32_t>((one - other) << 8) < 0; }

class CompletionView {
 public:
  enum class Poller { kUnknown, kLibrary, kProgram };

  CompletionView(mlx5::CompletionQueue& cq, Ledgers& ledgers) : cq_(cq), ledgers_(ledgers) {}
  ~CompletionView() { Uncover(); }

  // Comes before each CQE, and before the call that says what it is.
  void MakeRoom();
  // The next CQE is of the sender's WQE at `counter`, or of the receive that this WQE took.
  void AddSend(SendLedger& sender, uint32_t counter);
  void AddReceive(SendLedger& sender, uint32_t counter);
  uint32_t next_index() const { return cq_.produced(); }

  // Draws the veil, if this ring can have one and there is time for it.
  void Hide(Nanoseconds now);
  // The program may read the ring from now on. If it is doing so, what it has changed until now was changed too soon.
  void Reveal(bool is_reading);

  void Audit();
  void OnPoll();
  void OnPolled(uint32_t count);
  // Takes in what the consumer record says, which also moves when the library drops a destroyed queue pair's CQEs.
  void CatchUp();
  void CatchUpWithAll() { ledgers_.CatchUpWithAll(); }

  Poller poller() const { return poller_; }
  bool is_armed() const { return cq_.is_armed(); }
  bool can_be_veiled() const { return can_be_veiled_.value_or(false); }

  Arrivals arrivals;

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
  void Uncover();

  mlx5::CompletionQueue& cq_;
  Ledgers& ledgers_;
  std::deque<Mark> marks_;
  Poller poller_ = Poller::kUnknown;
  uint32_t seen_ = cq_.consumed();
  bool is_advancing_ = false;

  hooks::Veil veil_{[this](bool is_touched) { Reveal(is_touched); }};
  std::optional<bool> can_be_veiled_;
  // The first CQE that is under the veil.
  uint32_t hidden_from_ = 0;
};

}  // namespace wqekit::nic::watch
