// The device's objects as the JSON of a trace's lines.
#pragma once

#include <string>

#include "nic/core/observer.h"

namespace wqekit::nic::tap {

// Whether the queue pair's rings hold mlx5 entries.
bool IsMlx5(const QueuePair& qp);

std::string ProcessEvent();
std::string QueueEvent(const QueuePair& qp, Change change);
std::string KeyEvent(const Key& key, Change change);
std::string FaultEvent(const QueuePair& qp, Fault fault, uint32_t counter);
// `rule` is the position of a --fault option, and `count` that of the WQE in its process.
std::string InjectionEvent(const QueuePair& qp, size_t rule, uint64_t count);

}  // namespace wqekit::nic::tap
