// What firmware commands make. They are the same queues and keys that verbs make, in memory that the program supplies.
#pragma once

#include "nic/mlx5/firmware/call.h"

namespace wqekit::nic::mlx5 {

// Memory that the program has registered for rings and doorbell records, any number of them at any offsets.
struct Umem : Resource {
  Umem(Card& card, Span registered) : entry(card.umems, this), memory(registered) {}
  const NumberTable<Umem>::Entry entry;
  const Span memory;
};

namespace firmware {

// Passes an object's events on to the event channels that asked for them.
class Subscriptions : public EventSink {
 public:
  void Add(uint32_t type, std::shared_ptr<EventFile> channel, uint64_t cookie);
  bool Post(uint64_t, uint32_t type) override;
  uint32_t Withdraw(uint64_t) override;

 private:
  struct Subscription {
    uint32_t type;
    std::shared_ptr<EventFile> channel;
    uint64_t cookie;
  };
  std::vector<Subscription> list_;
};

using Umems = std::vector<Dependency<Umem>>;

// The part that only an object made by a firmware command has.
struct Object {
  virtual ~Object() = default;
  Umems umems;
  const std::shared_ptr<Subscriptions> completion_subscriptions = std::make_shared<Subscriptions>();
  const std::shared_ptr<Subscriptions> async_subscriptions = std::make_shared<Subscriptions>();
};

template <typename Base>
struct Made : Object, Base {
  using Base::Base;
};

// Each finds the memory that two fields name, checks that it fits its UMEM, and adds the UMEM to `umems`.
uint8_t* PlaceRing(const Call& call, Field umem_id, Field offset, uint64_t bytes, Umems& umems);
uint32_t* PlaceRecord(const Call& call, Field umem_id, Field offset, Umems& umems);

// Tells the checker which queue keeps `resource` from being destroyed, if firmware commands made that queue.
void ReportInUse(const Card& card, const Resource& resource);

// Every completion vector has this event queue. Those with lower numbers are the kernel's.
constexpr uint32_t kEventQueue = 4;

}  // namespace firmware
}  // namespace wqekit::nic::mlx5
