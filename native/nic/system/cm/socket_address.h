#pragma once

#include <netinet/in.h>

#include <string>

namespace wqekit::nic::cm {

// An IPv4 or IPv6 address with a port, as rdma_cm's commands carry it: either kind in the room of the larger.
struct SocketAddress {
  // Refuses other families, and drops whatever followed an IPv4 address.
  static SocketAddress From(const sockaddr_in6& given);
  static SocketAddress Loopback(sa_family_t family);

  sa_family_t family() const { return raw.sin6_family; }
  uint16_t port() const { return ntohs(raw.sin6_port); }
  SocketAddress WithPort(uint16_t port) const;
  // The address without the port, as text.
  std::string host() const;
  bool is_wildcard() const;
  // Whether an interface of this network namespace has it.
  bool IsLocal() const;

  sockaddr_in6 raw{};
};

}  // namespace wqekit::nic::cm
