// What libefa and the efa driver say to each other. The system's <rdma/efa-abi.h> follows its kernel, not its libefa,
// and is often older than both the library and this card.
#pragma once

#include <cstdint>

namespace wqekit::nic::efa::abi {

constexpr uint32_t kVersion = 1;

struct ContextReply {
  enum Answers : uint32_t { kQueryDevice = 1 << 0, kCreateAh = 1 << 1 };

  uint32_t comp_mask;
  uint32_t commands_with_answers;
  uint16_t sub_cqs;
  uint16_t inline_bytes;
  uint32_t max_send_ring_bytes;
  // Zero means that one doorbell may announce any number of entries, and that a ring may be of any depth.
  uint16_t max_doorbell_batch;
  uint16_t min_send_depth;
  uint32_t reserved;
};

struct DeviceReply {
  enum Capability : uint32_t {
    kRdmaRead = 1 << 0,
    kRnrRetry = 1 << 1,
    kCqNotifications = 1 << 2,
    kCqWithSourceGid = 1 << 3,
    kRdmaWrite = 1 << 5,
  };

  uint32_t comp_mask;
  uint32_t max_send_depth;
  uint32_t max_receive_depth;
  uint16_t max_send_buffers;
  uint16_t max_receive_buffers;
  uint32_t max_rdma_bytes;
  uint32_t capabilities;
};

// For a protection domain and for an address handle.
struct NumberReply {
  uint32_t comp_mask;
  uint16_t number;
  uint16_t reserved;
};

struct CqRequest {
  enum Flag : uint8_t { kWithChannel = 1 << 0, kWithSourceGid = 1 << 1 };

  uint32_t comp_mask;
  uint32_t entry_bytes;
  uint16_t sub_cqs;
  uint8_t flags;
  uint8_t reserved[5];
};

struct CqReply {
  static constexpr uint32_t kHasDoorbell = 1 << 0;

  uint32_t comp_mask;
  uint32_t reserved;
  uint64_t ring_key;
  uint64_t ring_bytes;
  uint16_t number;
  uint16_t padding;
  uint32_t doorbell_offset;
  uint64_t doorbell_key;
};

struct QpRequest {
  static constexpr uint32_t kSrd = 0;

  uint32_t comp_mask;
  uint32_t receive_ring_bytes;
  uint32_t send_ring_bytes;
  uint32_t driver_type;
  uint16_t flags;
  uint8_t service_level;
  uint8_t reserved[5];
};

// A key is an offset at which to map the command descriptor.
struct QpReply {
  uint32_t comp_mask;
  uint32_t receive_doorbell_offset;
  uint32_t send_doorbell_offset;
  uint32_t send_ring_offset;
  uint64_t receive_ring_key;
  uint64_t receive_ring_bytes;
  uint64_t receive_doorbell_key;
  uint64_t send_doorbell_key;
  uint64_t send_ring_key;
  uint16_t send_sub_cq;
  uint16_t receive_sub_cq;
  uint32_t reserved;
};

// The method behind efadv_query_mr, and its attributes. A driver's own ids start here.
constexpr uint16_t kFirstDriverId = 1 << 12;
constexpr uint16_t kQueryMrMethod = kFirstDriverId;
enum QueryMrAttribute : uint16_t { kMrHandle = kFirstDriverId, kValidity, kReceiveId, kRdmaReadId, kRdmaReceiveId };
enum InterconnectValidity : uint16_t { kReceiveValid = 1 << 0, kRdmaReadValid = 1 << 1, kRdmaReceiveValid = 1 << 2 };

}  // namespace wqekit::nic::efa::abi
