#include "nic/ethernet/packet.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <algorithm>

namespace wqekit::nic {
namespace {

constexpr size_t kVlanBytes = 4;
constexpr size_t kTcpFlagsOffset = 13;
constexpr uint8_t kTcpCongestionWindowReduced = 0x80;
constexpr size_t kIpv6LengthOffset = offsetof(ip6_hdr, ip6_plen);

uint16_t Load16(const uint8_t* bytes) { return static_cast<uint16_t>(bytes[0] << 8 | bytes[1]); }

void Store16(uint8_t* bytes, size_t value) {
  bytes[0] = static_cast<uint8_t>(value >> 8);
  bytes[1] = static_cast<uint8_t>(value);
}

size_t Ipv4HeaderBytes(const uint8_t* header) { return size_t{4} * (header[0] & 0x0f); }

// The Internet checksum of RFC 1071. It is zero over bytes that hold their own right checksum.
uint16_t Checksum(const uint8_t* bytes, size_t length, uint64_t sum = 0) {
  for (size_t index = 0; index < length; ++index) sum += index % 2 == 0 ? bytes[index] << 8 : bytes[index];
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<uint16_t>(~sum);
}

uint16_t TransportChecksum(const uint8_t* frame, const PacketHeaders& headers) {
  const size_t start = headers.tcp != 0 ? headers.tcp : headers.udp;
  const size_t length = headers.end - start;
  const uint16_t addresses = headers.ipv4 != 0
                                 ? Checksum(frame + headers.ipv4 + offsetof(iphdr, saddr), 2 * sizeof(in_addr))
                                 : Checksum(frame + headers.ipv6 + offsetof(ip6_hdr, ip6_src), 2 * sizeof(in6_addr));
  const uint64_t protocol = headers.tcp != 0 ? IPPROTO_TCP : IPPROTO_UDP;
  return Checksum(frame + start, length, static_cast<uint16_t>(~addresses) + protocol + length);
}

// A large send's length field is often zero or stale, so one that makes no sense gives way to the frame's size.
size_t PacketEnd(size_t claimed, size_t least, size_t frame_bytes) {
  return claimed <= least || claimed > frame_bytes ? frame_bytes : claimed;
}

}  // namespace

PacketHeaders ParsePacket(const uint8_t* frame, size_t bytes) {
  PacketHeaders headers;
  if (bytes < ETH_HLEN) return headers;
  headers.ether_type = offsetof(ether_header, ether_type);
  if (Load16(frame + headers.ether_type) == ETHERTYPE_VLAN && bytes >= ETH_HLEN + kVlanBytes) {
    headers.vlan_tag = ETH_HLEN;
    headers.ether_type += kVlanBytes;
  }
  const uint16_t type = Load16(frame + headers.ether_type);
  const size_t network = headers.ether_type + sizeof type;
  const uint8_t* ip = frame + network;
  size_t transport;
  uint8_t protocol;
  if (type == ETHERTYPE_IP && bytes >= network + sizeof(iphdr)) {
    transport = network + Ipv4HeaderBytes(ip);
    if (Ipv4HeaderBytes(ip) < sizeof(iphdr) || transport > bytes) return headers;
    headers.ipv4 = network;
    headers.end = PacketEnd(network + Load16(ip + offsetof(iphdr, tot_len)), transport, bytes);
    if (Load16(ip + offsetof(iphdr, frag_off)) & (IP_MF | IP_OFFMASK)) return headers;
    protocol = ip[offsetof(iphdr, protocol)];
  } else if (type == ETHERTYPE_IPV6 && bytes >= network + sizeof(ip6_hdr)) {
    transport = network + sizeof(ip6_hdr);
    headers.ipv6 = network;
    headers.end = PacketEnd(transport + Load16(ip + kIpv6LengthOffset), transport, bytes);
    protocol = ip[offsetof(ip6_hdr, ip6_nxt)];
  } else {
    return headers;
  }
  if (protocol == IPPROTO_TCP && bytes >= transport + sizeof(tcphdr)) headers.tcp = transport;
  if (protocol == IPPROTO_UDP && bytes >= transport + sizeof(udphdr)) headers.udp = transport;
  return headers;
}

Checksums VerifyChecksums(const uint8_t* frame, const PacketHeaders& headers) {
  Checksums valid;
  const uint8_t* ipv4 = frame + headers.ipv4;
  valid.network = headers.ipv6 != 0 || (headers.ipv4 != 0 && Checksum(ipv4, Ipv4HeaderBytes(ipv4)) == 0);
  valid.transport = (headers.tcp != 0 || headers.udp != 0) && TransportChecksum(frame, headers) == 0;
  return valid;
}

void FillChecksums(std::vector<uint8_t>& frame, Checksums wanted) {
  const PacketHeaders headers = ParsePacket(frame.data(), frame.size());
  if (wanted.network && headers.ipv4 != 0) {
    uint8_t* ip = frame.data() + headers.ipv4;
    Store16(ip + offsetof(iphdr, check), 0);
    Store16(ip + offsetof(iphdr, check), Checksum(ip, Ipv4HeaderBytes(ip)));
  }
  if (wanted.transport && (headers.tcp != 0 || headers.udp != 0)) {
    uint8_t* field = frame.data() +
                     (headers.tcp != 0 ? headers.tcp + offsetof(tcphdr, check) : headers.udp + offsetof(udphdr, check));
    Store16(field, 0);
    const uint16_t sum = TransportChecksum(frame.data(), headers);
    // In UDP, zero means that there is no checksum.
    Store16(field, sum == 0 && headers.udp != 0 ? 0xffff : sum);
  }
}

std::vector<uint8_t> CutSegment(const std::vector<uint8_t>& large, size_t header_bytes, size_t offset, size_t bytes,
                                uint32_t segment_number) {
  std::vector<uint8_t> frame(header_bytes + bytes);
  std::copy_n(large.data(), header_bytes, frame.data());
  std::copy_n(large.data() + header_bytes + offset, bytes, frame.data() + header_bytes);

  const PacketHeaders headers = ParsePacket(frame.data(), header_bytes);
  if (headers.ipv4 != 0) {
    uint8_t* ip = frame.data() + headers.ipv4;
    Store16(ip + offsetof(iphdr, tot_len), frame.size() - headers.ipv4);
    Store16(ip + offsetof(iphdr, id), Load16(ip + offsetof(iphdr, id)) + segment_number);
  }
  if (headers.ipv6 != 0) {
    Store16(frame.data() + headers.ipv6 + kIpv6LengthOffset, frame.size() - headers.ipv6 - sizeof(ip6_hdr));
  }
  if (headers.udp != 0) Store16(frame.data() + headers.udp + offsetof(udphdr, len), frame.size() - headers.udp);
  if (headers.tcp != 0) {
    uint8_t* tcp = frame.data() + headers.tcp;
    uint8_t* sequence = tcp + offsetof(tcphdr, seq);
    const size_t advanced = (size_t{Load16(sequence)} << 16 | Load16(sequence + 2)) + offset;
    Store16(sequence, advanced >> 16);
    Store16(sequence + 2, advanced);
    if (header_bytes + offset + bytes != large.size()) tcp[kTcpFlagsOffset] &= ~(TH_FIN | TH_PUSH);
    if (offset != 0) tcp[kTcpFlagsOffset] &= ~kTcpCongestionWindowReduced;
  }
  return frame;
}

}  // namespace wqekit::nic
