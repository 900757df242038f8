#include "nic/system/cm/port_space.h"

#include <algorithm>

#include "nic/fabric/local_socket.h"
#include "nic/kernel/command.h"

namespace wqekit::nic::cm {
namespace {

// Linux's default ip_local_port_range, which rdma_cm shares with TCP.
constexpr unsigned kFirstFreePort = 32768;
constexpr unsigned kFreePorts = 28232;
// In a socket's name, the wildcard of both families.
constexpr char kAnyHost[] = "*";

// The hosts whose owner gets what is sent to `host`, the most specific first.
std::vector<std::string> HostsCovering(const std::string& host) {
  if (host == kAnyHost) return {host};
  return {host, host.find(':') == std::string::npos ? "0.0.0.0" : "::", kAnyHost};
}

bool Covers(const std::string& wider, const std::string& host) {
  const std::vector<std::string> hosts = HostsCovering(host);
  return wider != host && std::find(hosts.begin(), hosts.end(), wider) != hosts.end();
}

}  // namespace

PortSpace::PortSpace(const std::string& fabric, uint16_t space)
    : prefix_("cm/" + std::to_string(std::hash<std::string>{}(fabric + '/' + std::to_string(geteuid()))) + '/' +
              std::to_string(space) + '/') {}

bool PortSpace::IsShadowed(uint16_t port, const std::string& host) const {
  for (const std::string& wider : HostsCovering(host)) {
    if (wider != host && fabric::ConnectLocally(FolderOf(port) + wider).valid()) return true;
  }
  return false;
}

// The name is taken before the overlapping ones are looked for, so two that race cannot both succeed.
Descriptor PortSpace::Claim(SocketAddress& address, bool is_one_family) const {
  const std::string host = address.host() == "::" && !is_one_family ? kAnyHost : address.host();
  const bool picks = address.port() == 0;
  static unsigned next_pick = 0;
  for (unsigned attempt = 0; attempt < (picks ? kFreePorts : 1); ++attempt) {
    const uint16_t port = picks ? kFirstFreePort + (getpid() * 61u + next_pick++) % kFreePorts : address.port();
    Descriptor claim = fabric::ListenLocally(FolderOf(port) + host);
    if (!claim.valid() && errno != EADDRINUSE) Fail(errno);
    if (!claim.valid() || IsShadowed(port, host)) continue;
    if (address.is_wildcard()) {
      const std::vector<std::string> others = fabric::ListenersUnder(FolderOf(port));
      if (std::any_of(others.begin(), others.end(), [&](const auto& other) { return Covers(host, other); })) continue;
    }
    address = address.WithPort(port);
    return claim;
  }
  Fail(picks ? EADDRNOTAVAIL : EADDRINUSE);
}

Descriptor PortSpace::Call(const SocketAddress& address) const {
  for (const std::string& host : HostsCovering(address.host())) {
    Descriptor socket = fabric::ConnectLocally(FolderOf(address.port()) + host);
    if (socket.valid()) return socket;
    if (errno != ECONNREFUSED && errno != EACCES) Fail(errno);
  }
  return Descriptor();
}

}  // namespace wqekit::nic::cm
