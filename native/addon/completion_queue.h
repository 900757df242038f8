#pragma once

#include <list>

#include "addon/device.h"
#include "addon/records.h"

namespace wqekit::addon {

class CompletionChannel : public Resource {
 public:
  static constexpr ResourceKind kKind{"completion channel", "ibv_destroy_comp_channel"};

  explicit CompletionChannel(ibv_comp_channel* channel) : Resource(kKind), verbs(channel) {}

  ibv_comp_channel* const verbs;
  Watcher watcher;

 protected:
  int release() override {
    watcher.stop();
    return ibv_destroy_comp_channel(verbs);
  }
};

class CompletionQueue : public Resource {
 public:
  static constexpr ResourceKind kKind{"completion queue", "ibv_destroy_cq"};

  CompletionQueue() : Resource(kKind) {}

  // Reads the oldest completion, all but the id, which `workId` leads to. False when there is none.
  bool take(CompletionRecord& completion, uint64_t& workId);

  // Moves every completion out of the library's ring, to be taken later. Call it as soon as a queue is reset or
  // destroyed, and before a destroy too, while its entries can still be read. libmlx5 removes a queue pair's entries,
  // but misses the last one of a full ring. It removes none of an XRC receive queue's, and libefa none at all. Polled
  // later, such an entry would move the indices of whichever queue had taken the old one's number.
  void drain();

  // Drops the drained completions of a queue pair, and says whether there were any.
  bool forget(uint32_t qpn);

  ibv_cq* verbs = nullptr;
  ibv_cq_ex* extended = nullptr;  // null where the provider has only ibv_poll_cq
  bool timestamps = false;
  bool direct = false;  // the sandbox reads the ring, so the library's indices are stale

 protected:
  int release() override { return ibv_destroy_cq(verbs); }

  virtual bool takeFromRing(CompletionRecord& completion, uint64_t& workId);

  // Runs while a successful extended completion is current.
  virtual void readProviderData(CompletionRecord&) {}

 private:
  struct Drained {
    uint64_t workId;
    CompletionFields fields;
  };

  bool takeExtended(CompletionRecord& completion, uint64_t& workId);
  bool takeBasic(CompletionRecord& completion, uint64_t& workId);

  std::list<Drained> drained_;
};

// The attributes that `options` ask for, with `queue` as the user context.
ibv_cq_init_attr_ex readCqAttributes(const Call& call, const Context& context, Value options, CompletionQueue& queue);

// Sets `queue.verbs` to a queue of the kind that `options` ask for.
void createVerbsCq(const Call& call, const Context& context, Value options, CompletionQueue& queue);

// Registers `queue`, whose `verbs` is set, and returns its handle and size.
Value adoptCq(const Call& call, Context& context, Value options, std::unique_ptr<CompletionQueue> queue);

}  // namespace wqekit::addon
