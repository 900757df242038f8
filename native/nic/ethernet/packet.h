// Finds the headers of an Ethernet frame, and does the offloads of a card: checksums and TCP segmentation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace wqekit::nic {

// Offsets from the start of the frame. Zero means that there is no such header, or that it is cut short.
struct PacketHeaders {
  size_t vlan_tag = 0;
  size_t ether_type = 0;
  size_t ipv4 = 0;
  size_t ipv6 = 0;
  size_t tcp = 0;
  size_t udp = 0;
  // Where the IP packet ends, which is before any padding.
  size_t end = 0;
};

struct Checksums {
  bool network = false;
  bool transport = false;
};

PacketHeaders ParsePacket(const uint8_t* frame, size_t bytes);

// Which checksums of a frame are present and right.
Checksums VerifyChecksums(const uint8_t* frame, const PacketHeaders& headers);

void FillChecksums(std::vector<uint8_t>& frame, Checksums wanted);

// Makes the frame that carries `bytes` of a large send's payload from `offset` on. Its checksums are left to be filled.
std::vector<uint8_t> CutSegment(const std::vector<uint8_t>& large, size_t header_bytes, size_t offset, size_t bytes,
                                uint32_t segment_number);

}  // namespace wqekit::nic
