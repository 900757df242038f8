// What a port says of itself, whether verbs, sysfs or rdma_cm asks.
#pragma once

#include "nic/kernel/card.h"

namespace wqekit::nic {

// The only entry of the P_Key table.
constexpr uint16_t kDefaultPkey = 0xffff;
// The width and speed of DescriptionOf, in sysfs's words.
constexpr char kRateText[] = "100 Gb/sec (4X EDR)";

ib_uverbs_query_port_resp DescriptionOf(const Card& card, const Port& port);

// Whether the card has a network interface, and so can serve rdma_cm.
inline bool CarriesIp(const Card& card) { return card.ports.front().address.network != Network::kEfa; }

}  // namespace wqekit::nic
