#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "nic/core/work.h"

namespace wqekit::nic {

class Adapter;
class CompletionQueue;
class QueuePair;
class SharedReceiveQueue;
struct Site;

// The first kUpdated of an object announces it.
enum class Change { kUpdated, kDestroyed };

// Mistakes that only the device can see.
enum class Fault {
  // The send counter in the doorbell record moved, and nothing was written to the doorbell page.
  kRecordWithoutDoorbell,
  // A doorbell named a WQE that the record does not cover, as when the counter went into the receive word.
  kDoorbellWithoutRecord,
  kSendRingOverrun,
  kReceiveRingOverrun,
  kCompletionQueueOverrun,
  // The WQE may be right, but this device does not run it. It fails with a local QP operation error.
  kNotModelled,
};

// A receive WQE as it lies in its ring.
struct ReceiveEntry {
  // What comes before the data segments.
  enum class Header { kNone, kSignature, kLink };

  const uint8_t* bytes;
  uint32_t length;
  uint32_t index;
  // The number of its queue's protection domain.
  uint32_t pd;
  uint32_t site;
  Header header;
  // It is shown for a second time, because a message has found its key unusable.
  bool is_taken;
};

// Watches the device, and may interfere with it. Every method is called under the device lock.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void OnQueuePair(const QueuePair&, Change) {}
  virtual void OnKey(const Key&, Change) {}
  // An mlx5 queue pair is about to be destroyed, and its rings can still be read.
  virtual void OnClosing(const QueuePair&) {}

  // A doorbell of an mlx5 queue pair has announced the blocks from `counter` up to `end`.
  virtual void OnRung(const QueuePair&, uint16_t /*counter*/, uint16_t /*end*/) {}

  // A send WQE has been read and has not yet run. Set `status` to fail it.
  // WQEs that are only flushed or discarded are not shown.
  virtual void OnFetch(const QueuePair&, Work&) {}

  // Its turn has come: the keys are as it will find them, which they may not have been at the fetch.
  virtual void OnTurn(const QueuePair&, const Work&) {}

  // A send WQE leaves the device: its completion, if it has one, comes next. Flushed WQEs are shown too.
  virtual void OnRetire(const QueuePair&, const Work&) {}

  // A request has reached the queue pair that it is meant for, and is about to run.
  virtual void OnRequest(const QueuePair&, const Request&) {}

  // The card is about to write the program's memory. With `in_completion` the library does so, when it polls.
  virtual void OnPlace(Payload /*target*/, bool /*in_completion*/) {}

  // A receive is about to complete. Send completions of this queue pair that are no longer held go first.
  virtual void OnReceiveDue(const QueuePair&) {}

  // A completion, in the card's own format, is about to become visible.
  virtual void OnCompletion(const QueuePair&, const CompletionQueue&, const uint8_t* /*entry*/, size_t /*bytes*/) {}

  // `counter` is the producer counter that the program meant, for the faults of the send ring.
  virtual void OnFault(const QueuePair&, Fault, uint32_t /*counter*/) {}

  // False cuts the link: the request, on its way in or out, is lost.
  virtual bool Reaches(const Request&) { return true; }

  // The program is about to poll through libibverbs, and then has been given `count` completions, which it has yet
  // to look at. A program that reads its ring itself causes neither call.
  virtual void OnPoll(CompletionQueue&) {}
  virtual void OnPolled(CompletionQueue&, uint32_t /*count*/) {}
  // libibverbs has refused a post to the send queue, and so rang no doorbell for it.
  virtual void OnPostRefused(const QueuePair&) {}
  // The program has posted receives through libibverbs, to a queue pair's own ring or to a shared one.
  virtual void OnReceivesPosted(QueuePair*, SharedReceiveQueue*) {}
  // The watcher has found a receive WQE. For a shared ring, the queue pair is one that takes from it.
  virtual void OnReceiveEntry(const QueuePair&, const ReceiveEntry&) {}

  // A stack has been given a number.
  virtual void OnSite(const Site&) {}

  // Comes a few times a second, and when the process exits.
  virtual void OnAudit() {}

  // The end of a pass over the queues, which is a good time to flush buffers.
  virtual void OnPass(Nanoseconds /*now*/) {}
};

// They hear of each event in the order in which they were added.
class Observers {
 public:
  void Add(std::unique_ptr<Observer> observer) { list_.push_back(std::move(observer)); }
  // Destroys it.
  void Remove(const Observer& observer) {
    list_.erase(std::find_if(list_.begin(), list_.end(), [&](const auto& own) { return own.get() == &observer; }));
  }
  bool empty() const { return list_.empty(); }

  template <typename Event, typename... Arguments>
  void Tell(Event event, Arguments&&... arguments) const {
    for (const auto& observer : list_) ((*observer).*event)(arguments...);
  }

  bool LetThrough(const Request& request) const {
    return std::all_of(list_.begin(), list_.end(), [&](const auto& observer) { return observer->Reaches(request); });
  }

 private:
  std::vector<std::unique_ptr<Observer>> list_;
};

}  // namespace wqekit::nic
