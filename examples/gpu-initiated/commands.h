// The firmware commands that make and connect queues. Real projects keep a copy of mlx5_ifc.h for this.
#pragma once

#include <infiniband/mlx5dv.h>

#include <cstdint>
#include <cstring>
#include <vector>

namespace devx {

// An offset counts bits from the top of the command's first byte.
struct Field {
  uint32_t offset, width;
};

constexpr Field kOpcode{0x00, 16}, kOpmod{0x30, 16}, kStatus{0x00, 8}, kNumber{0x48, 24};

namespace cq {
constexpr uint32_t kContext = 0x80;
constexpr Field kEntrySize{kContext + 0x08, 3}, kCollapsed{kContext + 0x0b, 1}, kIgnoreOverrun{kContext + 0x0e, 1};
constexpr Field kRecordUmem{kContext + 0x20, 32}, kLogSize{kContext + 0x63, 5}, kUar{kContext + 0x68, 24};
constexpr Field kEq{kContext + 0xb8, 8}, kRecord{kContext + 0x1c0, 64}, kRing{0x280, 64}, kRingUmem{0x2c0, 32};
}  // namespace cq

namespace qp {
constexpr uint32_t kContext = 0xc0;
constexpr Field kOptionalFields{0x80, 32}, kRing{0x800, 64}, kRingUmem{0x840, 32};
constexpr Field kState{kContext, 4}, kService{kContext + 0x08, 8}, kMigrationState{kContext + 0x13, 2};
constexpr Field kPd{kContext + 0x28, 24}, kMtu{kContext + 0x40, 3}, kLogMaxMessage{kContext + 0x43, 5};
constexpr Field kLogSendBlocks{kContext + 0x51, 4}, kUar{kContext + 0x68, 24}, kPeer{kContext + 0xa8, 24};
constexpr Field kLogSendReads{kContext + 0x388, 3}, kRetries{kContext + 0x38d, 3}, kRnrRetries{kContext + 0x390, 3};
constexpr Field kSendCq{kContext + 0x3e8, 24}, kLogServedReads{kContext + 0x488, 3}, kAtomicMode{kContext + 0x48c, 4};
constexpr Field kRights{kContext + 0x490, 3}, kRnrTimer{kContext + 0x4a3, 5}, kRecord{kContext + 0x500, 64};
constexpr Field kReceiveType{kContext + 0x565, 3}, kRecordUmem{kContext + 0x720, 32};

constexpr uint32_t kPath = kContext + 0xc0;
constexpr Field kLid{kPath + 0x30, 16}, kTimeout{kPath + 0x40, 5}, kGidIndex{kPath + 0x48, 8};
constexpr Field kHopLimit{kPath + 0x58, 8}, kGid{kPath + 0x80, 128}, kUdpPort{kPath + 0x110, 16};
constexpr Field kPort{kPath + 0x128, 8}, kMac{kPath + 0x130, 48};
}  // namespace qp

namespace rmp {
constexpr uint32_t kWq = 0x280;
constexpr Field kState{0x108, 4}, kPd{kWq + 0x48, 24}, kRecord{kWq + 0x80, 64}, kLogStride{kWq + 0x10c, 4};
constexpr Field kLogSize{kWq + 0x11b, 5}, kRecordUmem{kWq + 0x140, 32}, kRingUmem{kWq + 0x160, 32};
constexpr Field kRing{kWq + 0x180, 64};
}  // namespace rmp

namespace dct {
constexpr uint32_t kContext = 0x80;
constexpr Field kCq{kContext + 0x48, 24}, kAtomicMode{kContext + 0x68, 4}, kRights{kContext + 0x6c, 3};
constexpr Field kRmp{kContext + 0xa8, 24}, kPd{kContext + 0xc8, 24}, kKey{kContext + 0x100, 64};
constexpr Field kMtu{kContext + 0x145, 3}, kPort{kContext + 0x148, 8}, kGidIndex{kContext + 0x168, 8};
}  // namespace dct

struct Command {
  static constexpr size_t kBytes = 0x110;

  explicit Command(uint16_t opcode) { Set(kOpcode, opcode); }

  Command& Set(Field field, uint64_t value) {
    for (uint32_t bit = field.offset + field.width; bit-- > field.offset; value >>= 1) {
      const uint8_t mask = 0x80 >> bit % 8;
      in[bit / 8] = value & 1 ? in[bit / 8] | mask : in[bit / 8] & ~mask;
    }
    return *this;
  }

  Command& SetBytes(Field field, const void* bytes) {
    std::memcpy(&in[field.offset / 8], bytes, field.width / 8);
    return *this;
  }

  // Reads the reply.
  uint64_t Get(Field field) const {
    uint64_t value = 0;
    for (uint32_t bit = field.offset; bit < field.offset + field.width; ++bit) {
      value = value << 1 | (out[bit / 8] >> (7 - bit % 8) & 1);
    }
    return value;
  }

  mlx5dv_devx_obj* Create(ibv_context* context) {
    return mlx5dv_devx_obj_create(context, in.data(), in.size(), out.data(), out.size());
  }
  int Modify(mlx5dv_devx_obj* object) {
    return mlx5dv_devx_obj_modify(object, in.data(), in.size(), out.data(), out.size());
  }

  std::vector<uint8_t> in = std::vector<uint8_t>(kBytes);
  std::vector<uint8_t> out = std::vector<uint8_t>(kBytes);
};

// Where a queue's ring and doorbell record lie in a UMEM.
struct Place {
  uint32_t umem;
  uint64_t ring, record;
};

enum Service { kRc = 0, kDci = 5 };
// Remote reads, writes and atomics.
constexpr uint32_t kAllRights = 7;
constexpr uint32_t kAtomicsUpTo8Bytes = 3;
constexpr uint32_t kLogReads = 4;
constexpr uint64_t kDcKey = 0x5eed'0fdc;
// RoCE v2, on a card with no IP address.
constexpr uint8_t kRoceGidIndex = 1;

inline Command CreateCq(Place place, uint32_t log_entries, uint32_t uar, uint32_t eq) {
  using namespace cq;
  Command command(0x400);
  command.Set(kRingUmem, place.umem).Set(kRing, place.ring).Set(kRecordUmem, place.umem).Set(kRecord, place.record);
  return command.Set(kLogSize, log_entries).Set(kUar, uar).Set(kEq, eq);
}

// With no receive ring.
inline Command CreateQp(Service service, Place place, uint32_t log_blocks, uint32_t uar, uint32_t pd, uint32_t cq) {
  using namespace qp;
  constexpr uint32_t kMigrated = 3, kNoReceiveRing = 3;
  Command command(0x500);
  command.Set(kRingUmem, place.umem).Set(kRing, place.ring).Set(kRecordUmem, place.umem).Set(kRecord, place.record);
  command.Set(kService, service).Set(kMigrationState, kMigrated).Set(kReceiveType, kNoReceiveRing);
  return command.Set(kLogSendBlocks, log_blocks).Set(kUar, uar).Set(kPd, pd).Set(kSendCq, cq);
}

// A linked list of entries, each with one data segment.
inline Command CreateRmp(Place place, uint32_t log_entries, uint32_t pd) {
  using namespace rmp;
  constexpr uint32_t kReady = 1, kLog32Bytes = 5;
  Command command(0x90c);
  command.Set(kRingUmem, place.umem).Set(kRing, place.ring).Set(kRecordUmem, place.umem).Set(kRecord, place.record);
  return command.Set(kState, kReady).Set(kLogStride, kLog32Bytes).Set(kLogSize, log_entries).Set(kPd, pd);
}

inline Command CreateDct(uint32_t pd, uint32_t cq, uint32_t rmp, uint8_t port, bool is_roce) {
  using namespace dct;
  Command command(0x710);
  command.Set(kPd, pd).Set(kCq, cq).Set(kRmp, rmp).Set(kPort, port).Set(kGidIndex, is_roce ? kRoceGidIndex : 0);
  return command.Set(kKey, kDcKey)
      .Set(kMtu, IBV_MTU_1024)
      .Set(kRights, kAllRights)
      .Set(kAtomicMode, kAtomicsUpTo8Bytes);
}

inline Command ResetToInit(uint32_t qpn, uint8_t port) {
  using namespace qp;
  return Command(0x502)
      .Set(kNumber, qpn)
      .Set(kPort, port)
      .Set(kRights, kAllRights)
      .Set(kAtomicMode, kAtomicsUpTo8Bytes);
}

// `route` is the address vector that libmlx5 makes for the peer. A DC initiator's is not read.
inline Command InitToRtr(uint32_t qpn, uint32_t peer_qpn, const mlx5_wqe_av& route, bool is_roce) {
  using namespace qp;
  Command command(0x503);
  command.Set(kNumber, qpn).Set(kPeer, peer_qpn).Set(kMtu, IBV_MTU_1024).Set(kLogMaxMessage, 30);
  command.Set(kLogServedReads, kLogReads).Set(kRnrTimer, 12);
  if (!is_roce) return command.Set(kLid, be16toh(route.rlid));
  command.SetBytes(kGid, route.rgid).SetBytes(kMac, route.rmac);
  return command.Set(kGidIndex, kRoceGidIndex).Set(kHopLimit, 64).Set(kUdpPort, 0xc000);
}

inline Command RtrToRts(uint32_t qpn) {
  using namespace qp;
  return Command(0x504)
      .Set(kNumber, qpn)
      .Set(kLogSendReads, kLogReads)
      .Set(kRetries, 7)
      .Set(kRnrRetries, 7)
      .Set(kTimeout, 18);
}

}  // namespace devx
