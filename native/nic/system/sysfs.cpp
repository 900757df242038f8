// Names and formats follow Linux's Documentation/ABI/stable/sysfs-class-infiniband.
#include "nic/system/sysfs.h"

#include <endian.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstdio>

#include "nic/kernel/ports.h"
#include "nic/nic.h"

namespace wqekit::nic {
namespace {

using Kind = VirtualFile::Kind;

constexpr char kNodeFolder[] = "/dev/infiniband";
constexpr char kBusFolder[] = "/sys/devices/wqekit";
// libfabric reads the PCI address from this name, and MPICH crashes on an address that the machine lacks.
constexpr char kPciAddress[] = "0000:00:00.0";
// For a card with two ports. UCX takes ports with one PCI address for one device, and then offers peers only the last.
constexpr char kNoPciAddress[] = "function";
// The verbs major number, with minors far above those that Linux hands out.
constexpr unsigned kMajor = 231;
constexpr unsigned kFirstMinor = 0x7700;

bool StartsWith(std::string_view text, std::string_view prefix) { return text.substr(0, prefix.size()) == prefix; }

// Groups of four hex digits, as sysfs prints GUIDs and GIDs.
std::string Grouped(const void* start, size_t bytes) {
  std::string text;
  for (const auto* pair = static_cast<const uint8_t*>(start); bytes != 0; pair += 2, bytes -= 2) {
    char group[6];
    std::snprintf(group, sizeof group, ":%02x%02x", pair[0], pair[1]);
    text += group;
  }
  return text.substr(1);
}

class Tree {
 public:
  explicit Tree(const std::vector<std::unique_ptr<Card>>& cards) {
    AddText(std::string(kVerbsClassFolder) + "/abi_version", "%d", IB_USER_VERBS_ABI_VERSION);
    for (const std::unique_ptr<Card>& card : cards) AddCard(*card);
  }

  std::map<std::string, VirtualFile> files;

 private:
  // Adds the folders above the file too, as far as they are ours.
  void Add(Kind kind, const std::string& path, std::string text = {}, Card* card = nullptr) {
    const bool is_new = files.emplace(path, VirtualFile{kind, path, std::move(text), card}).second;
    const std::string parent = path.substr(0, path.rfind('/'));
    if (is_new && MayBeVirtual(parent)) Add(Kind::kFolder, parent);
  }

  template <typename... Values>
  void AddText(const std::string& path, const char* format, Values... values) {
    char text[128];
    std::snprintf(text, sizeof text, format, values...);
    Add(Kind::kText, path, std::string(text) + '\n');
  }

  void AddCard(Card& card) {
    const Card::Identity identity = card.identity();
    const char* const function = card.ports.size() == 1 ? kPciAddress : kNoPciAddress;
    const std::string pci = std::string(kBusFolder) + '/' + card.name + '/' + function + '/';
    const std::string driver = std::string(kBusFolder) + "/drivers/" + card.name.substr(0, card.name.find('_'));
    AddText(pci + "vendor", "0x%04x", identity.pci_vendor);
    AddText(pci + "device", "0x%04x", identity.pci_device);
    AddText(pci + "numa_node", "%d", -1);
    AddText(pci + "modalias", "pci:v%08Xd%08Xsv00000000sd00000000bc02sc07i00", identity.pci_vendor,
            identity.pci_device);
    Add(Kind::kFolder, driver);
    Add(Kind::kLink, pci + "driver", driver);
    if (CarriesIp(card)) {
      Add(Kind::kFolder, pci + "net/" + kNetworkInterface);
      Add(Kind::kCmNode, std::string(kNodeFolder) + "/rdma_cm");
    }

    const std::string node = "uverbs_soft" + std::to_string(card.slot);
    const std::string verbs = AddToClass(kVerbsClassFolder, pci, node);
    AddText(verbs + "ibdev", "%s", card.name.c_str());
    AddText(verbs + "dev", "%u:%u", kMajor, kFirstMinor + card.slot);
    AddText(verbs + "abi_version", "%u", identity.abi_version);
    Add(Kind::kVerbsNode, std::string(kNodeFolder) + '/' + node, {}, &card);

    const std::string device = AddToClass(kDeviceClassFolder, pci, card.name);
    const uint64_t guid = htobe64(PublishedGuidOf(card));
    for (const char* name : {"node_guid", "sys_image_guid"}) Add(Kind::kText, device + name, Grouped(&guid, 8) + '\n');
    AddText(device + "node_type", "%s", identity.node_type);
    AddText(device + "node_desc", "wqekit %s", card.name.c_str());
    AddText(device + "board_id", "%s", "WQEKIT_SIMULATED");
    AddText(device + "hca_type", "MT%u", identity.pci_device);
    AddText(device + "hw_rev", "%d", 0);
    AddText(device + "fw_ver", "%s", "0.0.0");
    for (const Port& port : card.ports) AddPort(device + "ports/" + std::to_string(port.number) + '/', card, port);
  }

  // A class lists links to folders that lie under the PCI function. Returns the folder.
  std::string AddToClass(std::string_view class_folder, const std::string& pci, const std::string& name) {
    const std::string folder = pci + std::string(class_folder.substr(class_folder.rfind('/') + 1)) + '/' + name;
    Add(Kind::kLink, std::string(class_folder) + '/' + name, folder);
    Add(Kind::kLink, folder + "/device", pci.substr(0, pci.size() - 1));
    return folder + '/';
  }

  void AddPort(const std::string& folder, const Card& card, const Port& port) {
    const ib_uverbs_query_port_resp description = DescriptionOf(card, port);
    const char* const link_layers[] = {"Unknown", "InfiniBand", "Ethernet"};
    AddText(folder + "link_layer", "%s", link_layers[description.link_layer]);
    AddText(folder + "state", "%u: ACTIVE", description.state);
    AddText(folder + "phys_state", "%u: LinkUp", description.phys_state);
    AddText(folder + "rate", "%s", kRateText);
    AddText(folder + "lid", "0x%x", description.lid);
    AddText(folder + "lid_mask_count", "%u", description.lmc);
    AddText(folder + "sm_lid", "0x%x", description.sm_lid);
    AddText(folder + "sm_sl", "%u", description.sm_sl);
    AddText(folder + "cap_mask", "0x%08x", description.port_cap_flags);
    AddText(folder + "pkeys/0", "0x%04x", kDefaultPkey);
    for (uint32_t index = 0; index < description.gid_tbl_len; ++index) {
      const std::string name = std::to_string(index);
      const bool is_used = index < GidCountOf(port);
      const Gid gid = is_used ? port.address.gid : Gid{};
      Add(Kind::kText, folder + "gids/" + name, Grouped(gid.data(), gid.size()) + '\n');
      if (!is_used) continue;
      AddText(folder + "gid_attrs/types/" + name, "%s", index == kRoceV2GidIndex ? "RoCE v2" : "IB/RoCE v1");
      if (port.address.network == Network::kEthernet)
        AddText(folder + "gid_attrs/ndevs/" + name, "%s", kNetworkInterface);
    }
  }
};

// Made again when a card is added, and in the child of a fork.
const std::map<std::string, VirtualFile>& Files() {
  static Tree* tree = nullptr;
  static const Card* newest_card = nullptr;
  const std::vector<std::unique_ptr<Card>>& cards = Nic::Get().cards();
  const Card* newest = cards.empty() ? nullptr : cards.back().get();
  if (tree == nullptr || newest != newest_card) delete std::exchange(tree, new Tree(cards));
  newest_card = newest;
  return tree->files;
}

}  // namespace

bool MayBeVirtual(std::string_view path) {
  return StartsWith(path, kDeviceClassFolder) || StartsWith(path, kNodeFolder) || StartsWith(path, kBusFolder);
}

const VirtualFile* FindVirtualFile(std::string_view path, bool follows) {
  const std::map<std::string, VirtualFile>& files = Files();
  const VirtualFile* file = nullptr;
  std::string walked;
  follows |= !path.empty() && path.back() == '/';
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name.empty() || name == ".") continue;
    walked = name == ".." ? walked.substr(0, walked.rfind('/')) : walked + '/' + std::string(name);
    const auto found = files.find(walked);
    file = found == files.end() ? nullptr : &found->second;
    // What lies beneath a real card's entry is for the kernel to look up.
    if (file == nullptr && MayBeVirtual(walked)) return nullptr;
    if (file == nullptr || file->kind != Kind::kLink || (path.empty() && !follows)) continue;
    walked = file->text;
    file = &files.at(walked);
  }
  return file;
}

std::vector<const VirtualFile*> VirtualFilesIn(const VirtualFile& folder) {
  const std::string prefix = folder.path + '/';
  std::vector<const VirtualFile*> inside;
  for (const auto& [path, file] : Files()) {
    if (StartsWith(path, prefix) && path.find('/', prefix.size()) == std::string::npos) inside.push_back(&file);
  }
  return inside;
}

uint64_t PublishedGuidOf(const Card& card) {
  static uint64_t guids[kMaxCards];
  if (guids[card.slot] == 0) guids[card.slot] = card.guid;
  return guids[card.slot];
}

dev_t DeviceNumberOf(uint32_t slot) { return makedev(kMajor, kFirstMinor + slot); }

}  // namespace wqekit::nic
