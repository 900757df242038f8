#include "nic/system/cm/socket_address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <cstring>
#include <memory>

#include "nic/kernel/command.h"

namespace wqekit::nic::cm {
namespace {

SocketAddress Copied(const void* address, sa_family_t family) {
  SocketAddress copy;
  std::memcpy(&copy.raw, address, family == AF_INET ? offsetof(sockaddr_in, sin_zero) : sizeof copy.raw);
  return copy;
}

}  // namespace

SocketAddress SocketAddress::From(const sockaddr_in6& given) {
  Require(given.sin6_family == AF_INET || given.sin6_family == AF_INET6, EAFNOSUPPORT);
  return Copied(&given, given.sin6_family);
}

SocketAddress SocketAddress::Loopback(sa_family_t family) {
  const sockaddr_in version4{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  return family == AF_INET ? Copied(&version4, AF_INET) : SocketAddress{{AF_INET6, 0, 0, in6addr_loopback, 0}};
}

SocketAddress SocketAddress::WithPort(uint16_t port) const {
  SocketAddress copy = *this;
  copy.raw.sin6_port = htons(port);
  return copy;
}

std::string SocketAddress::host() const {
  // An IPv4 address lies where IPv6 has its flow label.
  const void* address = family() == AF_INET ? static_cast<const void*>(&raw.sin6_flowinfo) : &raw.sin6_addr;
  char text[INET6_ADDRSTRLEN] = "";
  inet_ntop(family(), address, text, sizeof text);
  return text;
}

bool SocketAddress::is_wildcard() const { return host() == "0.0.0.0" || host() == "::"; }

bool SocketAddress::IsLocal() const {
  if (host().rfind("127.", 0) == 0 || host() == "::1") return true;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) Fail(errno);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> interfaces(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family()) continue;
    if (Copied(each->ifa_addr, family()).host() == host()) return true;
  }
  return false;
}

}  // namespace wqekit::nic::cm
