#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wqekit::nic {
class Nic;
}

namespace wqekit::nic::schedule {

// Takes up the schedule called `name`, which is "in-order" or "hostile". A hostile one starts afresh from the settings
// `seed`, `liberties` (names between commas) and `journal` (a folder).
void Choose(Nic& nic, const std::string& name);

// The seed by which a new SRD queue pair shuffles its requests, if the setting `reorder` gives one.
std::optional<uint64_t> ShuffleSeed(Nic& nic);

// Journal::text, or nothing when the schedule is in order.
std::string_view JournalText(Nic& nic);

}  // namespace wqekit::nic::schedule
