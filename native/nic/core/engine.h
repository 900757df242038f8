// Decides which queue pair runs next, keeps the timers, and routes messages between requesters and responders.
#pragma once

#include <memory>
#include <vector>

#include "nic/core/link.h"
#include "nic/core/observer.h"
#include "nic/core/random.h"
#include "nic/core/scheduler.h"
#include "nic/core/sites.h"
#include "nic/core/work.h"
#include "nic/ethernet/wire.h"

namespace wqekit::nic {

struct StepOptions {
  // Completes send WQEs as successes without running them.
  bool discard = false;
  // Runs finite retry counts out, in place of one retry for each step.
  bool exhaust_retries = false;
  // Ends at most one hold, in place of them all, so that the program can look at the state between two stages.
  bool once = false;
};

class Engine {
 public:
  // The node decides the cards' addresses, so it is set before the first card is made.
  uint32_t node() const { return node_; }
  void SetNode(uint32_t node) { node_ = node; }
  void SetLink(std::unique_ptr<Link> link) { link_ = std::move(link); }
  Link* link() const { return link_.get(); }
  void Attach(Adapter& adapter) { adapters_.push_back(&adapter); }

  // Gives each queue pair with work one turn. Says whether anything happened.
  bool RunPass();
  // Ends every timer once, and runs until nothing can move. Returns how many send WQEs finished.
  uint64_t Step(StepOptions options);
  // When the first timer or hold ends, by the machine's clock.
  Nanoseconds next_deadline() const;
  // Whether another pass would find a queue pair ready to run.
  bool has_ready_work() const { return !ready_.empty(); }
  // How many passes have found a doorbell.
  uint64_t doorbells_found() const { return doorbells_found_; }
  // Whether there is anything that could ask for work without a system call.
  bool needs_polling() const;
  // Has every queue pair look for mistakes that only show when nothing happens.
  void Audit();
  // Tells an observer that comes late of the keys and queue pairs that exist.
  void Introduce(Observer& observer) const;
  QueuePair* FindQueuePair(const Address& address, uint32_t qpn) const;

  // For links. These accept any bytes.
  void Deliver(const Request& request, Payload payload);
  void Deliver(const Response& response, Payload payload);
  // Requests that are with this node will never be answered.
  void ReportLost(uint32_t node);

  // For queue pairs.
  SendResult Send(const Request& request, Payload payload);
  // The answer to a request that no queue pair takes.
  Verdict VerdictOnStray(const Request& request) const;
  // Puts a frame on the wire, in this process and in the others.
  void Transmit(const QueuePair& sender, Frame& frame);
  uint32_t FragmentBytesTo(const Address& destination) const;
  void Schedule(QueuePair& qp);
  // Schedules a queue pair that has been rung.
  void OnDoorbell(QueuePair& qp);
  // `bounded` says that waiting like this again and again must come to an end.
  void ScheduleAt(QueuePair& qp, Nanoseconds deadline, bool bounded);
  // Receives have no doorbell, so a queue pair that is flushing must be looked at on every pass.
  void Watch(QueuePair& qp);
  void Forget(QueuePair& qp);
  void ReportFault(const QueuePair& qp, Fault fault, uint32_t counter = 0) const;
  Work& AcquireWork();
  void ReleaseWork(Work& work);
  void CountFinished() { ++finished_; }
  uint64_t NewSequenceBase();
  bool stepping() const { return stepping_; }
  bool discarding() const { return discarding_; }

  // How many queue pairs need an acknowledgement to go on or to complete. With none, those that come can wait.
  int answers_needed = 0;
  Clock clock;
  Random random;
  Observers observers;
  Sites sites{observers};
  Scheduler scheduler{*this};
  Wire wire;
  // Reused for every message, so that the data path allocates nothing.
  Spans requester_spans;
  Spans responder_spans;

 private:
  struct Timer {
    QueuePair* qp;
    Nanoseconds deadline;
    bool bounded;
  };

  bool Poll();
  bool RunReady();
  bool ExpireTimers(Nanoseconds now, bool only_bounded);
  bool IsRemote(const Address& address) const { return link_ && NodeOf(address) != node_; }

  uint32_t node_ = 1;
  std::unique_ptr<Link> link_;
  std::vector<Adapter*> adapters_;
  std::vector<QueuePair*> ready_;
  std::vector<QueuePair*> running_;
  std::vector<QueuePair*> watched_;
  std::vector<Timer> timers_;
  std::vector<std::unique_ptr<Work>> spare_work_;
  uint64_t finished_ = 0;
  uint64_t doorbells_found_ = 0;
  uint64_t sequence_bases_ = 0;
  Nanoseconds next_audit_ = 0;
  bool stepping_ = false;
  bool discarding_ = false;
};

}  // namespace wqekit::nic
