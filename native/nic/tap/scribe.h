#pragma once

#include <string>

#include "nic/core/observer.h"
#include "nic/tap/records.h"

namespace wqekit::nic::tap {

// Turns what the device does, and every Report, into records. Subclasses decide where those go.
class Scribe : public Observer {
 public:
  explicit Scribe(bool records_successes);
  ~Scribe() override;
  // The child of a fork has a device of its own, and must not write to its parent's records.
  static void ForgetAll();

  void WriteEvent(const std::string& json) { Write({}, json.data(), json.size()); }

  void OnQueuePair(const QueuePair& qp, Change change) override;
  void OnKey(const Key& key, Change change) override;
  void OnTurn(const QueuePair& qp, const Work& work) override;
  void OnReceiveEntry(const QueuePair& qp, const ReceiveEntry& entry) override;
  void OnCompletion(const QueuePair& qp, const CompletionQueue& cq, const uint8_t* entry, size_t bytes) override;
  void OnFault(const QueuePair& qp, Fault fault, uint32_t counter) override;

 private:
  virtual void Write(RecordHeader header, const void* body, size_t bytes) = 0;

  const bool records_successes_;
};

}  // namespace wqekit::nic::tap
