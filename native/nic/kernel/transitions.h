// Changes to a queue pair's state and attributes, whichever command asks for them.
#pragma once

#include "nic/core/queue_pair.h"

namespace wqekit::nic {

// What a state change must and may carry, as IBV_QP_ masks.
struct Transition {
  bool legal = false;
  uint32_t required = 0;
  uint32_t optional = 0;
};

// The rules of the InfiniBand specification as Linux applies them, and mlx5's for DC.
Transition StandardTransition(Service service, ibv_qp_state from, ibv_qp_state to);

struct QpChange {
  ibv_qp_state state;
  // The IBV_QP_ flags of those `values` that count.
  uint32_t mask;
  Attributes values;
};

// Refuses values that the card cannot take, and then changes nothing. The caller has checked the transition itself.
void ApplyChange(QueuePair& qp, const QpChange& change);

// How many entries of the port's GID table are in use.
uint32_t GidCountOf(const Port& port);
void CheckPath(const Port& port, bool is_global, uint32_t gid_index);

}  // namespace wqekit::nic
