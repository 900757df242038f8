// Shared receive queues, XRC domains, and what they share with a queue pair's own receive queue.
#pragma once

#include "addon/completion_queue.h"
#include "addon/memory.h"

namespace wqekit::addon {

// With scatter-to-CQE the card leaves a small message in the CQE, and libmlx5 copies it to the receive's address when
// it is polled, unchecked and perhaps after the region is gone. So those buffers are checked, and their memory held.
class ScatterGuard {
 public:
  void admit(const Context& context, const ibv_sge& buffer);
  void clear() { held_.clear(); }

  bool enabled = false;

 private:
  std::map<const Reference*, std::shared_ptr<Reference>> held_;
};

struct XrcDomain : PlainResource<ibv_xrcd> {
  static constexpr ResourceKind kKind{"XRC domain", "ibv_close_xrcd"};
  explicit XrcDomain(ibv_xrcd* xrcd) : PlainResource(kKind, xrcd, ibv_close_xrcd) {}
};

class SharedReceiveQueue : public Resource {
 public:
  static constexpr ResourceKind kKind{"shared receive queue", "ibv_destroy_srq"};

  explicit SharedReceiveQueue(Context& owner) : Resource(kKind), context(owner) {}

  Context& context;
  ibv_srq* verbs = nullptr;
  CompletionQueue* xrcCq = nullptr;
  uint32_t maxSge = 0;
  ScatterGuard scatter;

 protected:
  int release() override;
};

}  // namespace wqekit::addon
