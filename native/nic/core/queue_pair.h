#pragma once

#include <infiniband/verbs.h>

#include "nic/core/adapter.h"
#include "nic/core/requester.h"
#include "nic/core/responder.h"

namespace wqekit::nic {

// What ibv_modify_qp sets and ibv_query_qp reads.
struct Attributes {
  ib_uverbs_qp_dest path{};
  uint32_t qkey = 0;
  uint32_t rq_psn = 0;
  uint32_t sq_psn = 0;
  uint32_t dest_qp_num = 0;
  uint32_t qp_access_flags = 0;
  uint16_t pkey_index = 0;
  uint8_t path_mtu = 0;
  uint8_t max_rd_atomic = 0;
  uint8_t max_dest_rd_atomic = 0;
  uint8_t min_rnr_timer = 0;
  uint8_t port_num = 0;
  uint8_t timeout = 0;
  uint8_t retry_cnt = 0;
  uint8_t rnr_retry = 0;
  uint8_t en_sqd_async_notify = 0;
  // Only a firmware command sets it.
  bool memcpy_enabled = false;
};

// A queue pair's state and its two halves. Each card supplies the rings.
class QueuePair : public Resource {
 public:
  struct Setup {
    Service service = Service::kRc;
    // An XRC target has a domain and nothing else. Initiators have no receive CQ.
    Dependency<ProtectionDomain> pd;
    Dependency<XrcDomain> xrcd;
    Dependency<CompletionQueue> send_cq;
    Dependency<CompletionQueue> receive_cq;
    Dependency<SharedReceiveQueue> srq;
    ib_uverbs_qp_cap capacity{};
    bool signal_all = false;
  };

  QueuePair(Adapter& adapter, Setup setup);
  ~QueuePair() override;

  // Takes the next send WQE that a doorbell has announced. With `header_only` it is about to be flushed or discarded,
  // so only what its completion needs must be filled in.
  virtual bool FetchSend(Work& work, bool header_only) = 0;
  // Takes the next WQE of the queue pair's own receive ring.
  virtual bool FetchReceive(ReceiveWork& work) = 0;
  // Lets the card refuse a request before it runs.
  virtual Verdict Admit(const Request&) const { return Verdict::kAcknowledged; }
  // A frame that its own context sent is about to be delivered to it.
  virtual void OnOwnFrame(bool /*is_multicast*/) {}
  // Does an Operation::kLocal, once all earlier work is complete.
  virtual Status RunLocal(Work&) { return IBV_WC_LOC_QP_OP_ERR; }
  // Whether work whose turn has come is flushed, although the queue pair is not in the error state.
  virtual bool IsCancelled(const Work&) const { return false; }
  // Whether the queue pair goes on after this work has failed.
  virtual bool Survives(const Work&) { return service() == Service::kSrd; }
  // Reports mistakes that only show when nothing happens. Called now and then while there is an observer.
  virtual void Audit() {}
  // For tests of counter wraps. False if this card cannot, or the queue is not idle.
  virtual bool PresetCounters(uint32_t /*send*/, uint32_t /*receive*/) { return false; }

  ibv_qp_state state() const { return state_; }
  Service service() const { return setup.service; }
  Accessor AccessorFor(uint32_t right) const { return {setup.pd.get(), number, right}; }

  // Also takes up changed attributes. The caller has checked that the change is legal.
  void MoveTo(ibv_qp_state state);
  // Enters the error state, and tells the program why when no completion will.
  void Fail(ibv_event_type event);
  // One turn.
  void Run();

  Adapter& adapter;
  Engine& engine;
  const Setup setup;
  const uint32_t number;
  Attributes attributes;
  // Null until the queue pair has one.
  const Port* port = nullptr;
  // Where `attributes.path` leads.
  Address peer;
  uint32_t user_index = 0;
  uint64_t dc_access_key = 0;
  // A received message up to this size may go in the completion.
  uint32_t receive_completion_data_limit = 0;
  EventTarget events;
  // Whether libibverbs has been seen to post to it, while there was an observer.
  bool posts_through_library = false;
  // The stack that is ringing its doorbell, or that last did through libibverbs. See Sites.
  uint32_t post_site = 0;
  bool scheduled = false;
  Requester requester;
  Responder responder;

 private:
  // On a reset, the card forgets its place in the rings.
  virtual void OnStateChange() {}

  ibv_qp_state state_ = IBV_QPS_RESET;
};

}  // namespace wqekit::nic
