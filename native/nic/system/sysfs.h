// Our cards' files under /sys and /dev. They exist only in memory, beside whatever real cards have there.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace wqekit::nic {

class Card;

struct VirtualFile {
  enum class Kind { kText, kFolder, kLink, kVerbsNode, kCmNode };
  Kind kind;
  // With no link in it.
  std::string path;
  // A file's contents, or a link's target.
  std::string text;
  Card* card;
};

constexpr char kDeviceClassFolder[] = "/sys/class/infiniband";
constexpr char kVerbsClassFolder[] = "/sys/class/infiniband_verbs";
// The network interface that the cards claim as theirs. Every network namespace has it.
constexpr char kNetworkInterface[] = "lo";

// A cheap test, with no lock, that nearly every path fails.
bool MayBeVirtual(std::string_view path);

// These need the device lock, and what they return is valid while it is held.
// Null for a path that is not ours. Links on the way are followed, and with `follows` a link at the end is too.
const VirtualFile* FindVirtualFile(std::string_view path, bool follows = true);
std::vector<const VirtualFile*> VirtualFilesIn(const VirtualFile& folder);

// The node GUID that the libraries have read. They keep it across a fork, though the child's card is a new one.
uint64_t PublishedGuidOf(const Card& card);

dev_t DeviceNumberOf(uint32_t slot);

}  // namespace wqekit::nic
