// What the card advertises and enforces.
#pragma once

#include <cstdint>

namespace wqekit::nic::mlx5 {

constexpr uint32_t kOctoword = 16;
constexpr uint32_t kBlockBytes = 64;

constexpr uint32_t kMaxQueuePairs = 1 << 18;
constexpr uint32_t kMaxKeys = 1 << 20;
constexpr uint32_t kMaxRingEntries = 1 << 15;
constexpr uint32_t kMaxCqEntries = 1 << 22;
constexpr uint32_t kMaxSendWqeBytes = 1024;
constexpr uint32_t kMaxReadWqeBytes = 512;
constexpr uint32_t kMaxReceiveWqeBytes = 512;
constexpr uint32_t kMaxSge = 30;
constexpr uint32_t kMaxKeyEntries = 1 << 16;
constexpr uint32_t kLogMaxMemcpyBytes = 30;
constexpr uint32_t kMaxTsoBytes = 1 << 18;
constexpr uint32_t kMaxFrameBytes = 9216;
// An Ethernet header with room for a VLAN tag, as ConnectX-4 Lx needs.
constexpr uint32_t kMinInlineHeaderBytes = 18;
constexpr uint32_t kDeviceMemoryBytes = 128 << 10;

constexpr uint32_t kNumberMask = 0xffffff;

constexpr bool IsPowerOfTwo(uint64_t value) { return value != 0 && (value & (value - 1)) == 0; }

}  // namespace wqekit::nic::mlx5
