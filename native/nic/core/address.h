#pragma once

#include <array>
#include <cstdint>

namespace wqekit::nic {

using Gid = std::array<uint8_t, 16>;
using Mac = std::array<uint8_t, 6>;

// Ports reach only ports on the same network.
enum class Network : uint8_t { kInfiniBand, kEthernet, kEfa };

// InfiniBand routes by LID and checks the GID when a packet carries one. The others route by GID.
struct Address {
  Gid gid{};
  uint16_t lid = 0;
  Network network = Network::kInfiniBand;
  uint8_t has_gid = 0;
};

// As on a ConnectX, an Ethernet port lists its GID twice: for RoCE v1, then for v2.
constexpr uint32_t kRoceV2GidIndex = 1;

// A node is one process's share of the address space. Unicast LIDs end at 0xbfff.
constexpr uint32_t kMaxCards = 8;
constexpr uint32_t kMaxNode = 0xbfff / kMaxCards;

// A locally administered EUI-64 that spells out where it is. Port 0 gives the card's own GUID.
constexpr uint64_t GuidOf(uint32_t node, uint32_t card, uint32_t port) {
  return uint64_t{0x02} << 56 | uint64_t{node} << 16 | card << 8 | port;
}

inline Address AddressOf(Network network, uint32_t node, uint32_t card, uint32_t port) {
  Address address{{0xfe, 0x80}, 0, network, 1};
  const uint64_t guid = GuidOf(node, card, port);
  for (int byte = 0; byte < 8; ++byte) address.gid[15 - byte] = static_cast<uint8_t>(guid >> (8 * byte));
  if (network == Network::kInfiniBand) address.lid = static_cast<uint16_t>((node - 1) * kMaxCards + card + 1);
  return address;
}

// The node that would own an address. Any value can come back for one that nobody owns.
inline uint32_t NodeOf(const Address& address) {
  if (address.network == Network::kInfiniBand) return (address.lid + kMaxCards - 1) / kMaxCards;
  return uint32_t{address.gid[12]} << 8 | address.gid[13];
}

inline Mac MacOf(const Gid& gid) { return {gid[8], gid[11], gid[12], gid[13], gid[14], gid[15]}; }

// Whether a packet sent to `destination` arrives at the port that has the address `port`.
inline bool Names(const Address& destination, const Address& port) {
  if (destination.network != port.network) return false;
  if (port.network != Network::kInfiniBand) return destination.gid == port.gid;
  return destination.lid == port.lid && (!destination.has_gid || destination.gid == port.gid);
}

}  // namespace wqekit::nic
