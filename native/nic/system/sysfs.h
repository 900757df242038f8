// Our cards' files under /sys and /dev. They exist only in memory, beside whatever real cards have there.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace wqekit::nic {

class Card;

struct VirtualFile {
  enum class Kind { kText, kFolder, kDeviceNode };
  Kind kind;
  Card* card;
  std::string text;
};

constexpr std::string_view kVerbsClassFolder = "/sys/class/infiniband_verbs";
// Every name of a device node starts with this.
constexpr std::string_view kNodePrefix = "uverbs_soft";

// A cheap test, with no lock, that nearly every path fails.
bool MayBeVirtual(std::string_view path);

// These need the device lock.
std::optional<VirtualFile> FindVirtualFile(std::string_view path);
// Where a card's folder in /sys/class really is. UCX looks two levels above it for the PCI ids.
std::optional<std::string> ResolveVirtualPath(std::string_view path);

std::string NodeNameOf(uint32_t slot);
dev_t DeviceNumberOf(uint32_t slot);

}  // namespace wqekit::nic
