#pragma once

#include <string>
#include <vector>

#include "nic/core/engine.h"
#include "nic/core/keys.h"
#include "nic/core/number_table.h"
#include "nic/core/queues.h"

namespace wqekit::nic {

struct Port {
  uint8_t number;
  Address address;
  bool has_gids = true;
};

// One card as the data path sees it: ports, and the tables that give numbers their meaning.
class Adapter {
 public:
  struct Limits {
    uint32_t first_qpn;
    uint32_t last_qpn;
    uint32_t key_indexes;
    // Of each kind.
    uint32_t queues;
    uint32_t domains;
  };

  // `networks` has an entry per port. `slot` is the card's place among this process's cards.
  Adapter(Engine& engine, std::string name, uint32_t slot, const std::vector<Network>& networks, const Limits& limits);
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  virtual ~Adapter() = default;

  // Looks for new doorbells, schedules their queue pairs and says whether there were any.
  virtual bool PollDoorbells() = 0;

  const Port* FindPort(uint32_t number) const { return number - 1 < ports.size() ? &ports[number - 1] : nullptr; }

  Engine& engine;
  const std::string name;
  const uint32_t slot;
  const uint64_t guid;
  std::vector<Port> ports;
  KeyTable keys;
  NumberTable<ProtectionDomain> domains;
  NumberTable<QueuePair> queue_pairs;
  NumberTable<CompletionQueue> completion_queues;
  NumberTable<SharedReceiveQueue> shared_receive_queues;
};

}  // namespace wqekit::nic
