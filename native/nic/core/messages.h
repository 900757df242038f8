// All that a requester and a responder say to each other. Plain bytes, so that they may be in different processes.
#pragma once

#include <type_traits>

#include "nic/core/address.h"

namespace wqekit::nic {

constexpr uint32_t kMaxMessageBytes = 1u << 30;
constexpr uint32_t kMaxFragmentBytes = 1u << 20;
constexpr uint32_t kMtuBytes = 4096;

enum class Service : uint8_t {
  kRc,
  kUc,
  kUd,
  kXrcInitiator,
  kXrcTarget,
  kDcInitiator,
  kDcTarget,
  kSrd,
  kEthernet,
};

// Whether each request of this service gets a response.
constexpr bool IsReliable(Service service) {
  return service != Service::kUc && service != Service::kUd && service != Service::kEthernet;
}

constexpr bool IsConnected(Service service) {
  return service == Service::kRc || service == Service::kUc || service == Service::kXrcInitiator;
}

enum class Operation : uint8_t {
  kSend,
  kWrite,
  kRead,
  kCompareSwap,
  kFetchAdd,
  // Never sent: the card does it alone.
  kLocal,
};

constexpr bool IsAtomic(Operation operation) {
  return operation == Operation::kCompareSwap || operation == Operation::kFetchAdd;
}

// Whether the data comes back to the requester.
constexpr bool Fetches(Operation operation) { return operation == Operation::kRead || IsAtomic(operation); }

// The plain atomics are the masked ones with these defaults.
struct AtomicOperands {
  uint64_t swap_or_add = 0;
  uint64_t compare = 0;
  uint64_t swap_mask = ~uint64_t{0};
  uint64_t compare_mask = ~uint64_t{0};
  // A set bit discards the carry out of that position.
  uint64_t field_boundaries = 0;
};

// One fragment of a message. Sends and writes come with `length` bytes of payload.
struct Request {
  enum Flag : uint8_t {
    kSolicited = 1 << 0,
    kImmediate = 1 << 1,
    // `immediate` is a key to invalidate.
    kInvalidate = 1 << 2,
    // Nothing older awaits a response, so the responder takes this one whatever it expected.
    kOldest = 1 << 3,
    // Out of sequence: moves the data that an earlier request, already accepted, left out.
    kRemainder = 1 << 4,
    // A write that must be refused, harmlessly, unless its key has relaxed ordering.
    kOnlyIfRelaxed = 1 << 5,
  };

  // Never reused by a queue pair, not even for a retry.
  uint64_t sequence = 0;
  uint64_t remote_address = 0;
  // The Q_Key or the DC access key.
  uint64_t access_key = 0;
  AtomicOperands atomic;
  Address source;
  Address destination;
  uint32_t source_qpn = 0;
  uint32_t destination_qpn = 0;
  uint32_t srq_number = 0;
  uint32_t rkey = 0;
  uint32_t immediate = 0;
  uint32_t message_length = 0;
  uint32_t offset = 0;
  uint32_t length = 0;
  uint32_t flow_label = 0;
  Service service = Service::kRc;
  Operation operation = Operation::kSend;
  uint8_t flags = 0;
  uint8_t service_level = 0;
  uint8_t traffic_class = 0;
  uint8_t hop_limit = 0;
  uint8_t source_gid_index = 0;
  uint8_t reserved[5] = {};

  bool is_first() const { return offset == 0; }
  bool is_last() const { return offset + length == message_length; }
};

enum class Verdict : uint8_t {
  kAcknowledged,
  // Stands for the silence of a real peer, and starts the retry timer.
  kDropped,
  kReceiverNotReady,
  kInvalidRequest,
  kAccessError,
  kOperationError,
  // The receive was too short. A requester reports it as an invalid request.
  kLengthError,
  // The request's payload could not be read. Only delivery inside one process sees this.
  kSourceFault,
  // Answers kOnlyIfRelaxed.
  kStrictKey,
};

// Answers one request, and acknowledges earlier sends and writes too. A read's data is its payload.
struct Response {
  uint64_t sequence = 0;
  uint64_t atomic_result = 0;
  Address destination;
  uint32_t destination_qpn = 0;
  Verdict verdict = Verdict::kAcknowledged;
  uint8_t rnr_timer = 0;
  uint8_t is_for_remainder = 0;
  uint8_t reserved[5] = {};
};

inline Response ResponseTo(const Request& request, Verdict verdict) {
  Response response;
  response.sequence = request.sequence;
  response.destination = request.source;
  response.destination_qpn = request.source_qpn;
  response.verdict = verdict;
  response.is_for_remainder = (request.flags & Request::kRemainder) != 0;
  return response;
}

static_assert(std::has_unique_object_representations_v<Request> && std::has_unique_object_representations_v<Response>,
              "messages cross processes, so they must have no padding");

}  // namespace wqekit::nic
