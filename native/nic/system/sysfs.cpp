#include "nic/system/sysfs.h"

#include <sys/sysmacros.h>

#include <cstdio>

#include "nic/nic.h"

namespace wqekit::nic {
namespace {

constexpr std::string_view kDeviceClassFolder = "/sys/class/infiniband";
constexpr std::string_view kNodeFolder = "/dev/infiniband";
constexpr std::string_view kBusFolder = "/sys/devices/wqekit";
// The verbs major number, with minors far above those that Linux hands out.
constexpr unsigned kMajor = 231;
constexpr unsigned kFirstMinor = 0x7700;

bool StartsWith(std::string_view text, std::string_view prefix) { return text.substr(0, prefix.size()) == prefix; }

// Takes `name` and the slashes after it off the front of `path`, if that is how the path starts.
bool Enter(std::string_view& path, std::string_view name) {
  if (!StartsWith(path, name) || (path.size() > name.size() && path[name.size()] != '/')) return false;
  path.remove_prefix(name.size());
  while (StartsWith(path, "/")) path.remove_prefix(1);
  return true;
}

template <typename... Values>
VirtualFile Text(Card* card, const char* format, Values... values) {
  char text[128];
  std::snprintf(text, sizeof text, format, values...);
  return {VirtualFile::Kind::kText, card, std::string(text) + '\n'};
}

VirtualFile Folder(Card& card) { return {VirtualFile::Kind::kFolder, &card, {}}; }

std::optional<VirtualFile> FindInVerbsFolder(Card& card, std::string_view path) {
  if (path.empty()) return Folder(card);
  if (path == "ibdev") return Text(&card, "%s", card.name.c_str());
  if (path == "dev") return Text(&card, "%u:%u", kMajor, kFirstMinor + card.slot);
  if (path == "abi_version") return Text(&card, "%u", card.identity().abi_version);
  return std::nullopt;
}

std::optional<VirtualFile> FindInPciFolder(Card& card, std::string_view path) {
  const Card::Identity identity = card.identity();
  if (path.empty()) return Folder(card);
  if (path == "vendor") return Text(&card, "0x%04x", identity.pci_vendor);
  if (path == "device") return Text(&card, "0x%04x", identity.pci_device);
  if (path == "numa_node") return Text(&card, "%d", -1);
  if (path != "modalias") return std::nullopt;
  return Text(&card, "pci:v%08Xd%08Xsv00000000sd00000000bc02sc07i00", identity.pci_vendor, identity.pci_device);
}

std::optional<VirtualFile> FindInDeviceFolder(Card& card, std::string_view path) {
  if (path.empty()) return Folder(card);
  if (Enter(path, "device")) return FindInPciFolder(card, path);
  if (path == "node_type") return Text(&card, "%s", card.identity().node_type);
  if (path == "board_id") return Text(&card, "%s", "WQEKIT_SIMULATED");
  if (path == "node_guid" || path == "sys_image_guid") {
    const auto group = [&card](int shift) { return static_cast<unsigned>(card.guid >> shift & 0xffff); };
    return Text(&card, "%04x:%04x:%04x:%04x", group(48), group(32), group(16), group(0));
  }
  for (const Port& port : card.ports) {
    if (path == "ports/" + std::to_string(port.number) + "/pkeys/0") return Text(&card, "%s", "0xffff");
  }
  return std::nullopt;
}

std::optional<VirtualFile> FindFileOf(Card& card, std::string_view path) {
  const std::string node = NodeNameOf(card.slot);
  if (Enter(path, kVerbsClassFolder)) return Enter(path, node) ? FindInVerbsFolder(card, path) : std::nullopt;
  if (Enter(path, kDeviceClassFolder)) return Enter(path, card.name) ? FindInDeviceFolder(card, path) : std::nullopt;
  if (Enter(path, kNodeFolder)) {
    if (path == node) return VirtualFile{VirtualFile::Kind::kDeviceNode, &card, {}};
  } else if (Enter(path, kBusFolder) && Enter(path, card.name)) {
    if (Enter(path, "infiniband/" + card.name)) return FindInDeviceFolder(card, path);
    return FindInPciFolder(card, path);
  }
  return std::nullopt;
}

}  // namespace

bool MayBeVirtual(std::string_view path) {
  return StartsWith(path, kDeviceClassFolder) || StartsWith(path, kNodeFolder) || StartsWith(path, kBusFolder);
}

std::optional<VirtualFile> FindVirtualFile(std::string_view path) {
  if (path == std::string(kVerbsClassFolder) + "/abi_version") return Text(nullptr, "%d", IB_USER_VERBS_ABI_VERSION);
  for (const std::unique_ptr<Card>& card : Nic::Get().cards()) {
    if (std::optional<VirtualFile> file = FindFileOf(*card, path)) return file;
  }
  return std::nullopt;
}

std::optional<std::string> ResolveVirtualPath(std::string_view path) {
  const std::optional<VirtualFile> file = FindVirtualFile(path);
  if (!file) return std::nullopt;
  std::string_view rest = path;
  if (!Enter(rest, kDeviceClassFolder) || !Enter(rest, file->card->name)) return std::string(path);
  std::string resolved = std::string(kBusFolder) + '/' + file->card->name;
  if (!Enter(rest, "device")) resolved += "/infiniband/" + file->card->name;
  return rest.empty() ? resolved : resolved + '/' + std::string(rest);
}

std::string NodeNameOf(uint32_t slot) { return std::string(kNodePrefix) + std::to_string(slot); }

dev_t DeviceNumberOf(uint32_t slot) { return makedev(kMajor, kFirstMinor + slot); }

}  // namespace wqekit::nic
