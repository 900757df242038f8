#include "nic/schedule/start.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "nic/hooks/trap.h"
#include "nic/nic.h"
#include "nic/schedule/hostile.h"

namespace wqekit::nic::schedule {
namespace {

constexpr uint64_t kDefaultSeed = 1;

// A setting that cannot be read stops the device, or a test would pass without the disorder that it asked for.
[[noreturn]] void Refuse(const char* variable, const char* expected) {
  std::fprintf(stderr, "wqekit: WQEKIT_NIC_%s must be %s\n", variable, expected);
  Fail(EINVAL);
}

uint64_t ParseSeed(const char* variable, const std::string& text) {
  constexpr size_t kMaxDigits = 19;
  if (text.size() > kMaxDigits || text.find_first_not_of("0123456789") != std::string::npos) {
    Refuse(variable, "a seed of 1 to 19 decimal digits");
  }
  return text.empty() ? kDefaultSeed : std::strtoull(text.c_str(), nullptr, 10);
}

Liberties ParseLiberties(const std::string& text) {
  if (text.empty()) return Liberties().set().reset(kByteOrder);
  Liberties liberties;
  std::istringstream names(text == "none" ? "" : text);
  for (std::string name; std::getline(names, name, ',');) {
    const auto* known = std::find(std::begin(kLibertyNames), std::end(kLibertyNames), name);
    if (known == std::end(kLibertyNames)) Refuse("LIBERTIES", "\"none\", or names of liberties between commas");
    liberties.set(static_cast<size_t>(known - kLibertyNames));
  }
  return liberties;
}

}  // namespace

void Choose(Nic& nic, const std::string& name) {
  if (name.empty() || name == "in-order") return nic.engine.scheduler.SetSchedule(nullptr);
  if (name != "hostile") Refuse("SCHEDULE", "\"in-order\" or \"hostile\"");
  const uint64_t seed = ParseSeed("SEED", nic.Setting("seed"));
  const Liberties allowed = ParseLiberties(nic.Setting("liberties"));
  nic.engine.scheduler.SetSchedule(std::make_unique<Hostile>(nic.engine, seed, allowed, nic.Setting("journal")));
  if (allowed[kEarlyFetch]) hooks::DemandTrap(hooks::TrapDemand::kOwnRings);
}

std::optional<uint64_t> ShuffleSeed(Nic& nic) {
  const std::string setting = nic.Setting("reorder");
  if (setting.empty()) return std::nullopt;
  return ParseSeed("REORDER", setting);
}

std::string_view JournalText(Nic& nic) {
  const auto* hostile = static_cast<const Hostile*>(nic.engine.scheduler.schedule());
  return hostile == nullptr ? std::string_view() : hostile->journal().text();
}

}  // namespace wqekit::nic::schedule
