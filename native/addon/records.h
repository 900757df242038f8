// What TypeScript and the addon exchange through the sandbox's memory, in host byte order. src/verbs/records.ts is
// the other side.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace wqekit::addon {

enum class RecordKind : uint16_t {
  kRaw,
  kSend,
  kSendImm,
  kSendInvalidate,
  kWrite,
  kWriteImm,
  kRead,
  kCompareSwap,
  kFetchAdd,
  kBind,
  kLocalInvalidate,
  kTso,
  kMemcpy,
  kKeyList,
  kKeyInterleaved,
  kReceive,
};

constexpr uint32_t kRecordAlignment = 16;

// A batch is a run of records. After its header, a raw record holds the WQE and nothing else.
struct RecordHeader {
  uint32_t size;  // of the whole record
  RecordKind kind;
  uint16_t flags;  // ibv_send_flags
  uint64_t id;
};

// An ordinary request. `entryCount` buffers (or interleaved entries) follow it, and then `byteCount` bytes of inline
// data or of TSO header.
struct RequestRecord {
  RecordHeader header;
  uint64_t address;  // remote address, or start of a window
  uint64_t operand;  // value to compare or to add, or length of a window
  uint64_t swap;
  uint64_t dcKey;
  uint32_t rkey;       // remote key, or present key of a window
  uint32_t immediate;  // immediate, key to invalidate, or new key of a window
  uint32_t addressHandle;
  uint32_t remoteNumber;  // of the QP, DC target or XRC SRQ
  uint32_t qkey;
  uint32_t keyHandle;  // window or indirect key
  uint32_t regionHandle;
  uint32_t access;
  uint32_t entryCount;
  uint32_t byteCount;
  uint32_t repeat;
  uint32_t mss;

  template <typename Entry = ibv_sge>
  Entry* entries() {
    return reinterpret_cast<Entry*>(this + 1);
  }
  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(entries() + entryCount); }
};
static_assert(sizeof(RecordHeader) == 16 && sizeof(RequestRecord) == 96);

constexpr uint32_t kOctowordBytes = 16;
constexpr uint32_t kBlockBytes = 64;
constexpr uint32_t kMaxWqeBytes = 1024;

struct CompletionRecord {
  double id;
  uint32_t status;
  uint32_t opcode;
  uint32_t vendorError;
  uint32_t byteLength;
  uint32_t immediate;  // or the invalidated key, as `flags` say
  uint32_t qpn;
  uint32_t sourceQp;
  uint32_t sourceLid;
  uint32_t flags;  // ibv_wc_flags
  uint32_t isReceive;
  uint32_t queuePairHandle;  // of a send, else 0
  uint32_t wqeLength;        // of a failed send on mlx5, else 0
  uint8_t providerData[24];  // for subclasses of CompletionQueue
  uint8_t wqe[kMaxWqeBytes];
};
static_assert(sizeof(CompletionRecord) == 80 + kMaxWqeBytes);

}  // namespace wqekit::addon
