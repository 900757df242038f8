// An Elastic Fabric Adapter, and what the efa driver does for it.
#pragma once

#include "nic/efa/address_table.h"
#include "nic/kernel/card.h"

namespace wqekit::nic::efa {

class Card : public nic::Card {
 public:
  Card(Engine& engine, std::string name, uint32_t slot);

  bool PollDoorbells() override;
  Identity identity() const override;
  void OpenContext(Context& context, Command& command) override;
  void DescribeDevice(ib_uverbs_ex_query_device_resp& device, Command& command) const override;
  void DescribePort(ib_uverbs_query_port_resp& port) const override;
  void ReplyToAllocatePd(const ProtectionDomain& pd, Command& command) override;
  void CheckAccess(uint32_t access) const override;
  std::shared_ptr<AddressHandle> CreateAh(Context& context, Command& command,
                                          const ib_uverbs_create_ah& request) override;
  std::shared_ptr<nic::CompletionQueue> CreateCq(Context& context, Command& command,
                                                 CompletionQueueRequest& request) override;
  Service DriverService(const Command& command) const override;
  std::shared_ptr<nic::QueuePair> CreateQp(Context& context, Command& command, nic::QueuePair::Setup setup) override;
  Transition TransitionFor(Service service, ibv_qp_state from, ibv_qp_state to) const override;
  void ReplyToQuery(const nic::QueuePair& qp, uint32_t mask, ib_uverbs_query_qp_resp& reply) override;
  bool RunMethod(Context& context, Command& command) override;

  AddressTable addresses;
};

}  // namespace wqekit::nic::efa
