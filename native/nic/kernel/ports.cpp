#include "nic/kernel/ports.h"

namespace wqekit::nic {
namespace {

// InfiniBand's codes for a 4x link of 25 Gbit/s lanes that is up.
constexpr uint8_t kWidth4x = 2;
constexpr uint8_t kSpeedEdr = 32;
constexpr uint8_t kLinkUp = 5;

// As on a ConnectX, the table has empty entries after those in use.
uint32_t GidTableLengthOf(const Port& port) {
  if (!port.has_gids) return 0;
  return port.address.network == Network::kEfa ? 1 : 8;
}

}  // namespace

ib_uverbs_query_port_resp DescriptionOf(const Card& card, const Port& port) {
  const bool is_ethernet = port.address.network == Network::kEthernet;
  ib_uverbs_query_port_resp description{};
  description.max_msg_sz = kMaxMessageBytes;
  description.gid_tbl_len = GidTableLengthOf(port);
  description.pkey_tbl_len = 1;
  description.lid = port.address.lid;
  description.state = IBV_PORT_ACTIVE;
  description.max_mtu = description.active_mtu = IBV_MTU_4096;
  description.max_vl_num = 1;
  description.active_width = kWidth4x;
  description.active_speed = kSpeedEdr;
  description.phys_state = kLinkUp;
  description.link_layer = is_ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
  description.flags = is_ethernet ? IB_UVERBS_QPF_GRH_REQUIRED : 0;
  card.DescribePort(description);
  return description;
}

}  // namespace wqekit::nic
