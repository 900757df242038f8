// The one place that names the kinds of card, and whatever else plugs into the core.
#include "nic/efa/card.h"
#include "nic/fabric/start.h"
#include "nic/mlx5/card.h"
#include "nic/nic.h"
#include "nic/schedule/start.h"
#include "nic/tap/tap.h"

namespace wqekit::nic {
namespace {

// Whether a name is `prefix` and then a number.
bool IsNumbered(const std::string& name, const std::string& prefix) {
  return name.size() > prefix.size() && name.compare(0, prefix.size(), prefix) == 0 &&
         name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
}

}  // namespace

std::unique_ptr<Card> MakeCard(Nic& nic, const std::string& name, uint32_t slot) {
  if (IsNumbered(name, "mlx5_soft")) {
    const Quirks quirks = Quirks::Parse(nic.Setting("quirks"));
    auto card =
        std::make_unique<mlx5::Card>(nic.engine, name, slot, quirks.no_roce || nic.Setting("link") == "ethernet");
    card->quirks = quirks;
    if (quirks.no_roce) {
      card->ports.pop_back();
      card->ports.front().has_gids = false;
    }
    return card;
  }
  if (IsNumbered(name, "efa_soft")) return std::make_unique<efa::Card>(nic.engine, name, slot);
  return nullptr;
}

void StartExtensions(Nic& nic) {
  schedule::Choose(nic, nic.Setting("schedule"));
  tap::Start(nic);
  fabric::Start(nic);
}

}  // namespace wqekit::nic
