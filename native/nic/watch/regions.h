// What has happened to each key beyond what the device keeps: who has reached it from outside, and which of its pages
// have been unmapped. A card goes on using the pages that it pinned, whatever is mapped at their address since.
#pragma once

#include <unordered_map>

#include "nic/core/queue_pair.h"
#include "nic/watch/memory.h"
#include "nic/watch/unmappings.h"

namespace wqekit::nic::watch {

enum class Sharing { kPrivate, kAnonymous, kFile };

// How the mapping at an address is shared. It reads /proc, and so is slow.
Sharing SharingAt(uint64_t address);

// A requester, and the queue pair here that served it.
struct Visitor {
  Address address;
  uint32_t qpn;
  uint32_t responder_qpn;
};

struct Region {
  uint64_t registration = 0;
  Range host;
  std::vector<Unmapping> unmapped;
  std::vector<Visitor> visitors;
};

class Regions {
 public:
  void Update(const Key& key);
  // Returns what was known of it.
  Region Forget(const Key& key);
  void NoteVisit(const QueuePair& responder, const Request& request);

  // Calls `visit(key, region)` for each region that lost pages.
  template <typename Visit>
  void Unmap(const Unmapping& unmapping, Visit visit) {
    for (auto& [key, region] : regions_) {
      if (Lose(*key, region, unmapping)) visit(*key, region);
    }
  }

  bool has_unmapped() const { return has_unmapped_; }
  // Whether the buffer reaches pages that have been unmapped since its key was registered.
  bool IsStale(const KeyTable& keys, const Buffer& buffer);

 private:
  bool Lose(const Key& key, Region& region, const Unmapping& unmapping);

  std::unordered_map<const Key*, Region> regions_;
  bool has_unmapped_ = false;
};

}  // namespace wqekit::nic::watch
