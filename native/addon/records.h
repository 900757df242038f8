// What TypeScript and the addon exchange through the sandbox's memory. src/sandbox/addon/records.ts explains the
// fields.
#pragma once

#include "addon/records.generated.h"

namespace wqekit::addon {

constexpr uint32_t kOctowordBytes = 16;
constexpr uint32_t kBlockBytes = 64;
constexpr uint32_t kMaxWqeBytes = 1024;

struct RequestRecord : RecordHeader, RequestFields {
  template <typename Entry = ibv_sge>
  Entry* entries() {
    return reinterpret_cast<Entry*>(this + 1);
  }
  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(entries() + entryCount); }
};

struct CompletionRecord : CompletionFields {
  uint8_t wqe[kMaxWqeBytes];
};

}  // namespace wqekit::addon
