// Replies hold what Linux's drivers/infiniband/core/nldev.c puts in them. Their values are read from sysfs.
#include "nic/system/netlink/devices.h"

#include <dirent.h>
#include <fcntl.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "nic/nic.h"
#include "nic/system/netlink/message.h"
#include "nic/system/sysfs.h"

namespace wqekit::nic::netlink {
namespace {

// Far above the indexes that Linux gives to real cards, which count up from 0.
constexpr uint32_t kFirstIndex = 0x7700;
// RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, which the headers before Linux 5.13 lack.
constexpr uint16_t kCopyOnFork = 93;

// The first line of a file, ours or real. Empty if there is none.
std::string ReadLine(const std::string& path) {
  const VirtualFile* file = FindVirtualFile(path);
  std::string text = file != nullptr ? file->text : std::string(128, '\0');
  if (file == nullptr) {
    const Descriptor real(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    text.resize(std::max<ssize_t>(read(real.get(), text.data(), text.size()), 0));
  }
  return text.substr(0, text.find('\n'));
}

uint32_t ReadNumber(const std::string& path) { return std::strtoul(ReadLine(path).c_str(), nullptr, 0); }

// A GUID, or the subnet prefix that starts a GID.
uint64_t ReadGuid(const std::string& path) {
  std::string digits = ReadLine(path);
  digits.erase(std::remove(digits.begin(), digits.end(), ':'), digits.end());
  return std::strtoull(digits.substr(0, 16).c_str(), nullptr, 16);
}

struct Device {
  std::string node_folder() const { return std::string(kVerbsClassFolder) + '/' + node + '/'; }
  std::string name() const { return ReadLine(node_folder() + "ibdev"); }
  std::string folder() const { return std::string(kDeviceClassFolder) + '/' + name() + '/'; }
  std::string port_folder(uint32_t port) const { return folder() + "ports/" + std::to_string(port) + '/'; }
  uint32_t port_count() const {
    uint32_t count = 0;
    while (!ReadLine(port_folder(count + 1) + "state").empty()) ++count;
    return count;
  }

  uint32_t index;
  // Its name in /dev/infiniband.
  std::string node;
};

// libibverbs looks in sysfs only when netlink fails, so we must also speak for the real cards of a kernel with none.
std::vector<Device> ListDevices(bool with_real_cards) {
  std::vector<Device> devices;
  const auto add = [&devices](const std::string& node) {
    const Device device{kFirstIndex + static_cast<uint32_t>(devices.size()), node};
    if (!device.name().empty()) devices.push_back(device);
  };
  for (const VirtualFile* file : VirtualFilesIn(*FindVirtualFile(kVerbsClassFolder))) {
    add(file->path.substr(file->path.rfind('/') + 1));
  }
  const std::unique_ptr<DIR, int (*)(DIR*)> real(with_real_cards ? opendir(kVerbsClassFolder) : nullptr, closedir);
  while (const dirent* entry = real ? readdir(real.get()) : nullptr) add(entry->d_name);
  return devices;
}

Message Naming(const Device& device) {
  return Message().Put(RDMA_NLDEV_ATTR_DEV_INDEX, device.index).Put(RDMA_NLDEV_ATTR_DEV_NAME, device.name());
}

Message DescribeDevice(const Device& device) {
  const std::string folder = device.folder();
  return Naming(device)
      .Put(RDMA_NLDEV_ATTR_PORT_INDEX, device.port_count())
      .Put(RDMA_NLDEV_ATTR_FW_VERSION, ReadLine(folder + "fw_ver"))
      .Put(RDMA_NLDEV_ATTR_NODE_GUID, ReadGuid(folder + "node_guid"))
      .Put(RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, ReadGuid(folder + "sys_image_guid"))
      .Put(RDMA_NLDEV_ATTR_DEV_NODE_TYPE, static_cast<uint8_t>(ReadNumber(folder + "node_type")));
}

Message DescribePort(const Device& device, uint32_t port) {
  const std::string folder = device.port_folder(port);
  Message reply = Naming(device).Put(RDMA_NLDEV_ATTR_PORT_INDEX, port);
  if (ReadLine(folder + "link_layer") == "InfiniBand") {
    reply.Put(RDMA_NLDEV_ATTR_CAP_FLAGS, uint64_t{ReadNumber(folder + "cap_mask")})
        .Put(RDMA_NLDEV_ATTR_SUBNET_PREFIX, ReadGuid(folder + "gids/0"))
        .Put(RDMA_NLDEV_ATTR_LID, ReadNumber(folder + "lid"))
        .Put(RDMA_NLDEV_ATTR_SM_LID, ReadNumber(folder + "sm_lid"))
        .Put(RDMA_NLDEV_ATTR_LMC, static_cast<uint8_t>(ReadNumber(folder + "lid_mask_count")));
  }
  reply.Put(RDMA_NLDEV_ATTR_PORT_STATE, static_cast<uint8_t>(ReadNumber(folder + "state")))
      .Put(RDMA_NLDEV_ATTR_PORT_PHYS_STATE, static_cast<uint8_t>(ReadNumber(folder + "phys_state")));
  const std::string interface = ReadLine(folder + "gid_attrs/ndevs/0");
  if (interface.empty()) return reply;
  return reply.Put(RDMA_NLDEV_ATTR_NDEV_INDEX, uint32_t{if_nametoindex(interface.c_str())})
      .Put(RDMA_NLDEV_ATTR_NDEV_NAME, interface);
}

Message DescribeNode(const Device& device) {
  uint64_t major = 0;
  uint64_t minor = 0;
  std::sscanf(ReadLine(device.node_folder() + "dev").c_str(), "%lu:%lu", &major, &minor);
  // The kernel's encoding of a device number splits the minor round the major.
  return Message()
      .Put(RDMA_NLDEV_ATTR_CHARDEV, (minor & 0xff) | major << 8 | (minor >> 8) << 20)
      .Put(RDMA_NLDEV_ATTR_CHARDEV_ABI, uint64_t{ReadNumber(device.node_folder() + "abi_version")})
      .Put(RDMA_NLDEV_ATTR_CHARDEV_NAME, device.node);
}

constexpr uint16_t TypeOf(uint16_t command) { return RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command); }

void AnswerAbout(const Device& device, Exchange& exchange) {
  const uint32_t port = exchange.Number(RDMA_NLDEV_ATTR_PORT_INDEX).value_or(0);
  switch (exchange.type()) {
    case TypeOf(RDMA_NLDEV_CMD_GET):
      return exchange.Reply(DescribeDevice(device));
    case TypeOf(RDMA_NLDEV_CMD_PORT_GET):
      Require(exchange.is_dump() || (port >= 1 && port <= device.port_count()));
      for (uint32_t each = 1; each <= device.port_count(); ++each) {
        if (exchange.is_dump() || each == port) exchange.Reply(DescribePort(device, each));
      }
      return;
    case TypeOf(RDMA_NLDEV_CMD_GET_CHARDEV):
      Require(exchange.Text(RDMA_NLDEV_ATTR_CHARDEV_TYPE) == "uverbs", EOPNOTSUPP);
      return exchange.Reply(DescribeNode(device));
    default:
      Fail(EOPNOTSUPP);
  }
}

// Returns false if the kernel is to answer, or to finish a list that we began.
bool AnswerOurselves(Exchange& exchange, bool has_kernel) {
  const std::vector<Device> devices = ListDevices(!has_kernel);
  if (exchange.type() == TypeOf(RDMA_NLDEV_CMD_GET) && exchange.is_dump()) {
    for (const Device& device : devices) exchange.Reply(DescribeDevice(device));
    return !has_kernel;
  }
  if (const std::optional<uint32_t> index = exchange.Number(RDMA_NLDEV_ATTR_DEV_INDEX)) {
    const bool is_listed = *index - kFirstIndex < devices.size();
    Require(is_listed || has_kernel);
    if (is_listed) AnswerAbout(devices[*index - kFirstIndex], exchange);
    return is_listed;
  }
  // With no answer librdmacm takes whatever /dev/infiniband/rdma_cm is. With the kernel's it would go round ours.
  Require(exchange.Text(RDMA_NLDEV_ATTR_CHARDEV_TYPE) != "rdma_cm" || !FindVirtualFile("/dev/infiniband/rdma_cm"),
          EOPNOTSUPP);
  if (has_kernel) return false;
  Require(exchange.type() == TypeOf(RDMA_NLDEV_CMD_SYS_GET), EOPNOTSUPP);
  // Every namespace sees our cards. They pin no page, so a fork needs no care unless there are real cards too.
  const bool are_all_ours = devices.size() == Nic::Get().cards().size();
  exchange.Reply(Message().Put(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, uint8_t{1}).Put(kCopyOnFork, uint8_t{are_all_ours}));
  return true;
}

}  // namespace

Descriptor OpenSocket(int type) {
  Descriptor opened(socket(AF_NETLINK, type, NETLINK_USERSOCK));
  if (!opened.valid()) Fail(errno);
  return opened;
}

void Answer(int program_socket, std::string_view requests) {
  const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_RDMA));
  for (const std::string_view request : SplitMessages(requests)) {
    Exchange exchange(program_socket, request);
    try {
      if (AnswerOurselves(exchange, kernel.valid())) {
        exchange.Finish(0);
      } else {
        exchange.Forward(kernel);
      }
    } catch (const CommandError& failure) {
      exchange.Finish(failure.code);
    }
  }
}

}  // namespace wqekit::nic::netlink
