// EFA's queues. They count what is outstanding, and refuse what libefa would truncate or would not survive.
#pragma once

#include "addon/completion_queue.h"
#include "addon/efa/library.h"
#include "addon/queue_pair.h"

namespace wqekit::addon::efa {

class EfaQueuePair;

class EfaCompletionQueue : public CompletionQueue {
 public:
  void attach(EfaQueuePair& qp, uint32_t qpn) { queuePairs_[qpn] = &qp; }
  void detach(uint32_t qpn) { queuePairs_.erase(qpn); }

  efadv_cq* sourceGids = nullptr;  // null unless they were asked for

 protected:
  bool takeFromRing(CompletionRecord& completion, uint64_t& workId) override;
  void readProviderData(CompletionRecord& completion) override;

 private:
  std::map<uint32_t, EfaQueuePair*> queuePairs_;
};

class EfaQueuePair : public QueuePair {
 public:
  explicit EfaQueuePair(Context& owner) : QueuePair(owner) { completesInOrder = false; }

  void retire(uint64_t workId);

  void checkRequest(RequestRecord& record) const override;
  void checkReset() const override;
  int postReceive(ibv_recv_wr& request) override;

 protected:
  int release() override;

 private:
  uint32_t outstandingReceives_ = 0;
};

}  // namespace wqekit::addon::efa
