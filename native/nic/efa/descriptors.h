// The entries of EFA's rings, as libefa writes and reads them. They are little-endian, as is every host that we run on.
#pragma once

#include <cstdint>

#include "nic/core/address.h"

namespace wqekit::nic::efa {

constexpr uint32_t kLkeyMask = 0xffffff;
constexpr uint16_t kUnknownAddress = 0xffff;

constexpr uint32_t kMaxInlineBytes = 32;
constexpr uint32_t kMaxSendBuffers = 2;
constexpr uint32_t kMaxReceiveBuffers = 3;
// A send is one packet.
constexpr uint32_t kMaxSendBytes = 8928;

enum class OperationCode : uint8_t { kSend, kRead, kWrite };

// libefa shows it as the vendor error.
enum class CardStatus : uint8_t {
  kOk,
  kFlushed,
  kInternalError,
  kUnsupportedOperation,
  kInvalidAddressHandle,
  kInvalidLkey,
  kBadLength,
  kRemoteBadAddress,
  kRemoteAbort,
  kRemoteBadQpn,
  kRemoteNotReady,
  kRemoteBadLength,
  kRemoteBadStatus,
  kUnresponsive,
  kRemoteUnknownPeer,
  kUnreachable,
};

struct Buffer {
  uint32_t length;
  uint32_t key;
  uint64_t address;
};

struct SendDescriptor {
  enum Control : uint8_t { kOperationMask = 0xf, kImmediate = 1 << 4, kInline = 1 << 5 };
  enum Delivery : uint8_t { kWantsCompletion = 1 << 4 };

  uint16_t request_id;
  uint8_t control;
  // Also holds a phase bit, which libefa does not restart at a reset. The doorbell alone says what is new.
  uint8_t delivery;
  uint16_t destination_qpn;
  // Inline bytes, or else buffers.
  uint16_t length;
  uint32_t immediate;
  uint16_t address_handle;
  uint16_t hints;
  uint32_t qkey;
  uint8_t reserved[12];
  // A read or a write has the remote buffer, then the local one. Inline bytes take the place of both.
  Buffer buffers[kMaxSendBuffers];
};
static_assert(sizeof(SendDescriptor) == 64);

// A receive is a run of these, one for each buffer.
struct ReceiveDescriptor {
  static constexpr uint32_t kFirst = 1u << 30;
  static constexpr uint32_t kLast = 1u << 31;

  uint64_t address;
  uint16_t request_id;
  uint16_t length;
  uint32_t key_and_flags;
};
static_assert(sizeof(ReceiveDescriptor) == 16);

struct CompletionEntry {
  enum Flag : uint8_t { kPhase = 1 << 0, kSendQueue = 1 << 1, kReceiveQueue = 2 << 1, kImmediate = 1 << 3 };
  static constexpr int kOperationShift = 4;
  // Before release 46, libefa asks for entries that end here unless it wants source GIDs.
  static constexpr uint32_t kShortBytes = 16;

  // The word that holds the phase, and so is written last.
  struct Header {
    uint16_t request_id;
    CardStatus status;
    uint8_t flags;
  } header;
  uint16_t qpn;
  // The rest is for receives.
  uint16_t length;
  uint16_t address_handle;
  uint16_t source_qpn;
  uint32_t immediate;
  union {
    Gid source_gid;
    uint16_t write_length_high;
  };
};
static_assert(sizeof(CompletionEntry) == 32);

}  // namespace wqekit::nic::efa
