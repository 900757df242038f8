// The peers that a card knows. Address handles of one protection domain for one GID share an entry and its number.
#pragma once

#include <map>
#include <memory>

#include "nic/core/number_table.h"
#include "nic/core/resource.h"
#include "nic/efa/descriptors.h"

namespace wqekit::nic::efa {

class AddressTable {
 public:
  static constexpr uint32_t kCapacity = kUnknownAddress;

  // Leaves the table with its last address handle.
  struct Entry : std::enable_shared_from_this<Entry> {
    Entry(AddressTable& owner, const ProtectionDomain* domain, const Gid& peer)
        : table(owner), pd(domain), gid(peer), number(static_cast<uint16_t>(owner.by_number_.Add(this))) {
      table.by_peer_[{pd, gid}] = this;
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {
      table.by_number_.Remove(number);
      table.by_peer_.erase({pd, gid});
    }

    AddressTable& table;
    const ProtectionDomain* const pd;
    const Gid gid;
    const uint16_t number;
    bool has_answered = false;
  };

  std::shared_ptr<Entry> Acquire(const ProtectionDomain* pd, const Gid& gid) {
    Entry* known = Find(pd, gid);
    return known != nullptr ? known->shared_from_this() : std::make_shared<Entry>(*this, pd, gid);
  }

  Entry* Find(const ProtectionDomain* pd, const Gid& gid) const {
    const auto found = by_peer_.find({pd, gid});
    return found == by_peer_.end() ? nullptr : found->second;
  }

  Entry* Find(const ProtectionDomain* pd, uint16_t number) const {
    Entry* entry = by_number_.Find(number);
    return entry != nullptr && entry->pd == pd ? entry : nullptr;
  }

 private:
  NumberTable<Entry> by_number_{0, kCapacity - 1};
  std::map<std::pair<const ProtectionDomain*, Gid>, Entry*> by_peer_;
};

}  // namespace wqekit::nic::efa
