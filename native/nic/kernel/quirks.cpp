#include "nic/kernel/quirks.h"

#include <algorithm>
#include <map>

#include "nic/kernel/command.h"

namespace wqekit::nic {

Quirks Quirks::Parse(const std::string& names) {
  const std::map<std::string, bool Quirks::*> members = {
      {"no-roce", &Quirks::no_roce},
      {"no-memcpy", &Quirks::no_memcpy},
      {"memcpy-per-qp", &Quirks::memcpy_per_qp},
      {"dct-queries", &Quirks::dct_queries},
      {"read-only-pins", &Quirks::read_only_pins},
      {"memlock-zero", &Quirks::memlock_zero},
      {"memlock-spent", &Quirks::memlock_spent},
  };
  Quirks quirks;
  for (size_t start = 0; start < names.size();) {
    const size_t comma = std::min(names.find(',', start), names.size());
    const auto member = members.find(names.substr(start, comma - start));
    Require(member != members.end());
    quirks.*member->second = true;
    start = comma + 1;
  }
  return quirks;
}

void Quirks::RequireLockedMemory() const {
  Require(!memlock_zero, EPERM);
  Require(!memlock_spent, ENOMEM);
}

}  // namespace wqekit::nic
