// A kind of card: the part of a kernel driver that is not common to all of verbs.
#pragma once

#include <map>

#include "nic/core/queue_pair.h"
#include "nic/kernel/context.h"
#include "nic/kernel/quirks.h"
#include "nic/kernel/transitions.h"

namespace wqekit::nic {

// A block that the card lends out, and that regions can cover.
class DeviceMemory : public Resource {
 public:
  virtual Span memory() const = 0;
};

struct AddressHandle : Resource {
  Dependency<ProtectionDomain> pd;
};

struct CompletionQueueRequest {
  // The card may raise it.
  uint32_t entries;
  uint32_t flags;
  bool has_channel;
};

// Methods refuse by calling Fail or Require. Cards are never destroyed.
class Card : public Adapter {
 public:
  // What sysfs shows. The PCI ids choose the provider library.
  struct Identity {
    uint16_t pci_vendor;
    uint16_t pci_device;
    uint32_t abi_version;
    const char* node_type;
  };

  using Adapter::Adapter;

  virtual Identity identity() const = 0;

  // Answers GET_CONTEXT.
  virtual void OpenContext(Context& context, Command& command) = 0;
  // Answers QUERY_CONTEXT, which is how a context is imported.
  virtual void ImportContext(Context&, Command&) { Fail(EOPNOTSUPP); }
  // GUIDs and the port count are already filled in.
  virtual void DescribeDevice(ib_uverbs_ex_query_device_resp& device, Command& command) const = 0;
  // May change the defaults.
  virtual void DescribePort(ib_uverbs_query_port_resp&) const {}

  virtual void ReplyToAllocatePd(const ProtectionDomain& pd, Command& command) = 0;
  // May refuse the IBV_ACCESS_ flags of a new region.
  virtual void CheckAccess(uint32_t /*access*/) const {}
  // The caller sets `pd`.
  virtual std::shared_ptr<AddressHandle> CreateAh(Context& context, Command& command,
                                                  const ib_uverbs_create_ah& request) = 0;
  virtual std::shared_ptr<CompletionQueue> CreateCq(Context& context, Command& command,
                                                    CompletionQueueRequest& request) = 0;
  virtual void ResizeCq(CompletionQueue&, Command&, uint32_t /*entries*/) { Fail(EOPNOTSUPP); }
  virtual std::shared_ptr<SharedReceiveQueue> CreateSrq(Context&, Command&, SharedReceiveQueue::Setup) {
    Fail(EOPNOTSUPP);
  }

  // Which service IBV_QPT_DRIVER means in this command.
  virtual Service DriverService(const Command& command) const = 0;
  virtual std::shared_ptr<QueuePair> CreateQp(Context& context, Command& command, QueuePair::Setup setup) = 0;
  virtual Transition TransitionFor(Service service, ibv_qp_state from, ibv_qp_state to) const {
    return StandardTransition(service, from, to);
  }
  // Called after a successful change.
  virtual void ReplyToModify(QueuePair&, ibv_qp_state /*previous*/, Command&) {}
  // May change the answer to a query for the attributes in `mask`.
  virtual void ReplyToQuery(const QueuePair& qp, uint32_t mask, ib_uverbs_query_qp_resp& reply) = 0;

  // The program has tried to destroy what something else still depends on.
  virtual void ExplainInUse(const Resource&) const {}

  // Any method that the common layer does not know. False if the card does not either.
  virtual bool RunMethod(Context& context, Command& command) = 0;

  Quirks quirks;
  // The XRC domains that files stand for.
  std::map<FileId, std::weak_ptr<XrcDomain::Identity>> xrc_domains;
};

}  // namespace wqekit::nic
