#include "nic/core/adapter.h"

namespace wqekit::nic {

Adapter::Adapter(Engine& owner, std::string card_name, uint32_t card_slot, const std::vector<Network>& networks,
                 const Limits& limits)
    : engine(owner),
      name(std::move(card_name)),
      slot(card_slot),
      guid(GuidOf(owner.node(), card_slot, 0)),
      keys(limits.key_indexes),
      domains(1, limits.domains),
      queue_pairs(limits.first_qpn, limits.last_qpn, limits.queues),
      completion_queues(1, limits.last_qpn, limits.queues),
      shared_receive_queues(1, limits.last_qpn, limits.queues) {
  for (const Network network : networks) {
    const auto number = static_cast<uint8_t>(ports.size() + 1);
    ports.push_back({number, AddressOf(network, engine.node(), slot, number)});
  }
}

CompletionQueue::CompletionQueue(Adapter& owner) : adapter(owner), number(owner.completion_queues.Add(this)) {}

CompletionQueue::~CompletionQueue() { adapter.completion_queues.Remove(number); }

SharedReceiveQueue::SharedReceiveQueue(Adapter& owner, Setup requested)
    : adapter(owner), setup(std::move(requested)), number(owner.shared_receive_queues.Add(this)) {}

SharedReceiveQueue::~SharedReceiveQueue() { adapter.shared_receive_queues.Remove(number); }

bool SharedReceiveQueue::Take(ReceiveWork& work) {
  const uint32_t posted = Fetch(work);
  if (posted == 0) return false;
  if (posted - 1 < limit) {
    limit = 0;
    events.Raise(IBV_EVENT_SRQ_LIMIT_REACHED);
  }
  return true;
}

}  // namespace wqekit::nic
