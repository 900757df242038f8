// The policy that behaves as badly as a correct card may. It only chooses: what is allowed is in core/ordering.h.
#pragma once

#include <string>
#include <unordered_map>

#include "nic/core/queue_pair.h"
#include "nic/schedule/journal.h"
#include "nic/schedule/laggards.h"
#include "nic/schedule/patience.h"

namespace wqekit::nic::schedule {

class Hostile final : public Policy {
 public:
  Hostile(Engine& engine, uint64_t seed, Liberties allowed, const std::string& journal_folder);

  const Journal& journal() const { return journal_; }

  Nanoseconds HoldUntil(Stage stage, const QueuePair& qp, const Work* work) override;
  bool fetches_ahead() const override { return Allows(kEarlyFetch) || Allows(kDcOrder); }
  void OnDoorbell(const QueuePair& qp) override;
  Lag LagOf(const QueuePair& qp) override;
  void OnShuffled(const QueuePair& qp) override;
  void MakePlan(const QueuePair& qp, Work& work) override;
  void OnPassing(const QueuePair& qp, const Work& earlier, const Work& later) override;
  void OnStage(Stage stage, const QueuePair& qp, const Work& work) override;
  void OnReceiveDue(const QueuePair& qp) override;
  void OnForget(const QueuePair& qp) override;

 private:
  struct Queue {
    // The choices for a queue pair's nth doorbell and nth WQE do not depend on what other threads do meanwhile.
    Random doorbells;
    Random wqes;
    Random lags;
    bool awaits_fetch = false;
    // The first and the last of the doorbells whose WQEs are being fetched.
    uint64_t first_doorbell = 0;
    uint64_t last_doorbell = 0;
    // When the holds that are in force on this queue pair end.
    Nanoseconds fetch_at = 0;
    Nanoseconds gives_way_until = 0;
    Nanoseconds relaxed_until = 0;
    Nanoseconds lags_until = 0;
    Nanoseconds completion_at = 0;
    const char* held_completion = "";
    // A remote key that turned out not to be relaxed.
    uint32_t strict_key = 0;
  };

  // The one queue pair that is being starved.
  struct Starved {
    const QueuePair* qp = nullptr;
    Nanoseconds until = 0;
  };

  // What the choices for one WQE are made from.
  struct Turn {
    const QueuePair& qp;
    Queue& queue;
    Work& work;
    Random random;
    Nanoseconds now;
  };

  bool Allows(Liberty liberty) const { return allowed_[liberty]; }
  Queue& QueueOf(const QueuePair& qp);
  bool Takes(Liberty liberty, Random& random) const;
  Nanoseconds Hold(Liberty liberty, Nanoseconds start, Random& random);
  void PlanStart(Turn& turn);
  void PlanRemainder(Turn& turn);
  bool PlanResult(Turn& turn);
  bool PlanRelaxedWrite(Turn& turn);
  void Postpone(Turn& turn, Liberty liberty, Plan::Remainder remainder, uint32_t bytes, const char* what);
  void PlanCompletion(Turn& turn);
  void NoteOvertaking(const QueuePair& qp, const Work& work);
  void NoteHold(const Turn& turn, Liberty liberty, const char* what, Nanoseconds until);

  Engine& engine_;
  const Liberties allowed_;
  // Taken at nearly every chance, and for long. With none, all are taken about half of the time.
  const Liberties favoured_;
  Journal journal_;
  Patience patience_;
  std::unordered_map<const QueuePair*, Queue> queues_;
  // These count for all queue pairs.
  uint64_t doorbells_ = 0;
  uint64_t wqes_ = 0;
  Laggards laggards_;
  Starved starved_;
  const QueuePair* rung_last_ = nullptr;
};

}  // namespace wqekit::nic::schedule
