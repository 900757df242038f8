// A ConnectX with an InfiniBand port and an Ethernet port, and what the mlx5_ib driver does for it.
#pragma once

#include "nic/kernel/card.h"
#include "nic/mlx5/device_memory.h"
#include "nic/mlx5/doorbell_page.h"

namespace wqekit::nic::mlx5 {

struct Umem;

class Card : public nic::Card {
 public:
  Card(Engine& engine, std::string name, uint32_t slot, bool ethernet_first);

  bool PollDoorbells() override;
  Identity identity() const override;
  void OpenContext(Context& context, Command& command) override;
  void ImportContext(Context& context, Command& command) override;
  void DescribeDevice(ib_uverbs_ex_query_device_resp& device, Command& command) const override;
  void ReplyToAllocatePd(const ProtectionDomain& pd, Command& command) override;
  std::shared_ptr<AddressHandle> CreateAh(Context& context, Command& command,
                                          const ib_uverbs_create_ah& request) override;
  void ExplainInUse(const Resource& resource) const override;
  bool RunMethod(Context& context, Command& command) override;

  // These are in card_queues.cpp.
  std::shared_ptr<nic::CompletionQueue> CreateCq(Context& context, Command& command,
                                                 CompletionQueueRequest& request) override;
  void ResizeCq(nic::CompletionQueue& cq, Command& command, uint32_t entries) override;
  std::shared_ptr<nic::SharedReceiveQueue> CreateSrq(Context& context, Command& command,
                                                     nic::SharedReceiveQueue::Setup setup) override;
  Service DriverService(const Command& command) const override;
  std::shared_ptr<nic::QueuePair> CreateQp(Context& context, Command& command, nic::QueuePair::Setup setup) override;
  void ReplyToModify(nic::QueuePair& qp, ibv_qp_state previous, Command& command) override;
  void ReplyToQuery(const nic::QueuePair& qp, uint32_t mask, ib_uverbs_query_qp_resp& reply) override;

  void SetPolled(DoorbellPage& page, bool polled);

  // A CQ names its page in 16 bits.
  NumberTable<DoorbellPage> pages{1, UINT16_MAX};
  NumberTable<Umem> umems{1, kNumberMask, kMaxKeys};

 private:
  void AllocatePage(Context& context, Command& command);

  std::vector<DoorbellPage*> polled_pages_;
  DeviceMemoryPool device_memory_;
  std::unique_ptr<Key> null_key_;
};

}  // namespace wqekit::nic::mlx5
