// RDMA netlink, as far as listing cards and ports needs. Requests about real cards go on to the kernel.
#pragma once

#include <string_view>

#include "nic/core/descriptor.h"

namespace wqekit::nic::netlink {

// Both need the device lock, and throw CommandError.

// A netlink socket of the protocol that is set aside for programs, so only sending on it needs a hook.
Descriptor OpenSocket(int type);
// Queues the replies on the socket before it returns, as the kernel does.
void Answer(int socket, std::string_view requests);

}  // namespace wqekit::nic::netlink
