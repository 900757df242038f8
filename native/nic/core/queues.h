// Completion queues and shared receive queues. Each card supplies the ring behind them.
#pragma once

#include "nic/core/resource.h"
#include "nic/core/work.h"

namespace wqekit::nic {

class Adapter;
class QueuePair;
class SharedReceiveQueue;

struct ReceiveCompletion {
  // ReceiveWork::tag.
  uint32_t tag = 0;
  Status status = IBV_WC_SUCCESS;
  // Counts the 40 bytes of routing header on UD.
  uint32_t length = 0;
  const SharedReceiveQueue* srq = nullptr;
  // The message's last fragment. Null for a flush and for an Ethernet frame.
  const Request* request = nullptr;
  // The message itself, when it was not written to memory.
  const uint8_t* data = nullptr;
  // An Ethernet frame's bytes, for cards that report what they parsed.
  const uint8_t* frame = nullptr;
};

class CompletionQueue : public Resource {
 public:
  explicit CompletionQueue(Adapter& adapter);
  ~CompletionQueue() override;

  // Each returns false when the completion was lost, which is fatal to the queue pair.
  virtual bool CompleteSend(const QueuePair& qp, const Work& work) = 0;
  virtual bool CompleteReceive(const QueuePair& qp, const ReceiveCompletion& completion) = 0;

  // The library is about to arm the queue again, which may overwrite an arming that the card has yet to see.
  virtual void TakeArming() {}

  // For tests of counter wraps. False if this card cannot.
  virtual bool PresetCounter(uint32_t /*produced*/) { return false; }

  Adapter& adapter;
  const uint32_t number;
  EventTarget channel;
  EventTarget events;
};

class SharedReceiveQueue : public Resource {
 public:
  struct Setup {
    Dependency<ProtectionDomain> pd;
    // Only on XRC.
    Dependency<XrcDomain> xrcd;
    Dependency<CompletionQueue> cq;
    uint32_t max_wr = 0;
    uint32_t max_sge = 0;
  };

  SharedReceiveQueue(Adapter& adapter, Setup setup);
  ~SharedReceiveQueue() override;

  // Takes the next WQE, and raises the limit event when few are left.
  bool Take(ReceiveWork& work);

  Adapter& adapter;
  const Setup setup;
  const uint32_t number;
  uint32_t user_index = 0;
  // Zero is disarmed.
  uint32_t limit = 0;
  EventTarget events;

 private:
  // Returns how many WQEs were posted, the fetched one included.
  virtual uint32_t Fetch(ReceiveWork& work) = 0;
};

}  // namespace wqekit::nic
