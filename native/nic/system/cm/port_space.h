// rdma_cm's port numbers. A bound port is an abstract Unix socket, so it is free again however its owner ends, and
// nothing listens on a network interface.
#pragma once

#include "nic/core/descriptor.h"
#include "nic/system/cm/socket_address.h"

namespace wqekit::nic::cm {

class PortSpace {
 public:
  // `space` is an RDMA_PS_ number. Only the same user's processes on the same fabric share its ports.
  PortSpace(const std::string& fabric, uint16_t space);

  // Takes the address's port, or picks one for port 0. The IPv6 wildcard covers IPv4 too, unless `is_one_family`.
  Descriptor Claim(SocketAddress& address, bool is_one_family) const;
  // Connects to whoever has bound the address. The descriptor is invalid if nobody has.
  Descriptor Call(const SocketAddress& address) const;

 private:
  std::string FolderOf(uint16_t port) const { return prefix_ + std::to_string(port) + '/'; }
  bool IsShadowed(uint16_t port, const std::string& host) const;

  std::string prefix_;
};

}  // namespace wqekit::nic::cm
