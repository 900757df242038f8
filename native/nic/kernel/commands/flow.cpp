// Flow steering for raw packet queue pairs: each specification becomes tests of single bytes.
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include <algorithm>
#include <cstring>

#include "nic/kernel/commands/commands.h"

namespace wqekit::nic {
namespace {

using Header = FlowTest::Header;

// The kernel's own structs end in flexible arrays, which C++ cannot nest.
struct FlowRequest {
  uint32_t comp_mask;
  uint32_t qp_handle;
  uint32_t type;
  uint16_t size;
  uint16_t priority;
  uint8_t num_of_specs;
  uint8_t reserved[2];
  uint8_t port;
  uint32_t flags;
};
static_assert(sizeof(FlowRequest) == sizeof(ib_uverbs_create_flow));

struct SpecHeader {
  uint32_t type;
  uint16_t size;
  uint16_t reserved;
};
static_assert(sizeof(SpecHeader) == sizeof(ib_uverbs_flow_spec_hdr));

// Where a field of a filter lies in the frame.
struct Field {
  size_t filter_offset;
  size_t bytes;
  Header header;
  size_t header_offset;
};

struct SpecLayout {
  Header header;
  std::vector<Field> fields;
};

SpecLayout LayoutOf(uint32_t type) {
  using Eth = ib_uverbs_flow_eth_filter;
  using Ipv4 = ib_uverbs_flow_ipv4_filter;
  using Ipv6 = ib_uverbs_flow_ipv6_filter;
  switch (type) {
    case IBV_FLOW_SPEC_ETH:
      return {Header::kEthernet,
              {{offsetof(Eth, dst_mac), 2 * ETH_ALEN, Header::kEthernet, 0},
               {offsetof(Eth, ether_type), 2, Header::kEtherType, 0},
               {offsetof(Eth, vlan_tag), 2, Header::kVlanTag, 0}}};
    case IBV_FLOW_SPEC_IPV4:
      return {Header::kIpv4,
              {{offsetof(Ipv4, src_ip), 2 * sizeof(in_addr), Header::kIpv4, offsetof(iphdr, saddr)},
               {offsetof(Ipv4, proto), 1, Header::kIpv4, offsetof(iphdr, protocol)},
               {offsetof(Ipv4, tos), 1, Header::kIpv4, offsetof(iphdr, tos)},
               {offsetof(Ipv4, ttl), 1, Header::kIpv4, offsetof(iphdr, ttl)}}};
    case IBV_FLOW_SPEC_IPV6:
      return {Header::kIpv6,
              {{offsetof(Ipv6, src_ip), 2 * sizeof(in6_addr), Header::kIpv6, offsetof(ip6_hdr, ip6_src)},
               {offsetof(Ipv6, flow_label), 4, Header::kIpv6, 0},
               {offsetof(Ipv6, next_hdr), 1, Header::kIpv6, offsetof(ip6_hdr, ip6_nxt)},
               {offsetof(Ipv6, hop_limit), 1, Header::kIpv6, offsetof(ip6_hdr, ip6_hlim)}}};
    case IBV_FLOW_SPEC_TCP:
    case IBV_FLOW_SPEC_UDP: {
      // The filter has the destination port first, and the header has the source port first.
      const Header header = type == IBV_FLOW_SPEC_TCP ? Header::kTcp : Header::kUdp;
      return {header, {{0, 2, header, 2}, {2, 2, header, 0}}};
    }
  }
  Fail(EOPNOTSUPP);
}

// A specification is a filter's value, then its mask.
void AddTests(uint32_t type, const uint8_t* filters, size_t filter_bytes, std::vector<FlowTest>& tests) {
  const SpecLayout layout = LayoutOf(type);
  tests.push_back({layout.header, 0, 0, 0});
  for (size_t offset = 0; offset < filter_bytes; ++offset) {
    const uint8_t mask = filters[filter_bytes + offset];
    if (mask == 0) continue;
    const auto field = std::find_if(layout.fields.begin(), layout.fields.end(),
                                    [offset](const Field& each) { return offset - each.filter_offset < each.bytes; });
    Require(field != layout.fields.end(), EOPNOTSUPP);
    const auto header_offset = static_cast<uint8_t>(field->header_offset + offset - field->filter_offset);
    tests.push_back({field->header, header_offset, filters[offset], mask});
  }
}

}  // namespace

void CreateFlow(Context& context, Command& command) {
  std::vector<uint8_t> bytes(command.SizeOf(UVERBS_ATTR_CORE_IN));
  Require(bytes.size() >= sizeof(FlowRequest));
  command.Read(UVERBS_ATTR_CORE_IN, bytes.data(), bytes.size());
  FlowRequest request;
  std::memcpy(&request, bytes.data(), sizeof request);
  const auto qp = context.Get<QueuePair>(request.qp_handle);
  Require(qp->service() == Service::kEthernet, EOPNOTSUPP);
  Require((request.flags & ~uint32_t{IBV_FLOW_ATTR_FLAGS_DONT_TRAP}) == 0, EOPNOTSUPP);
  Require(request.type == IBV_FLOW_ATTR_NORMAL || request.type == IBV_FLOW_ATTR_ALL_DEFAULT ||
              request.type == IBV_FLOW_ATTR_SNIFFER,
          EOPNOTSUPP);

  const auto flow = std::make_shared<Flow>(context.card.engine.wire, qp);
  flow->passes_on = request.flags != 0 || request.type == IBV_FLOW_ATTR_SNIFFER;
  if (request.type == IBV_FLOW_ATTR_NORMAL) flow->priority = request.priority;
  if (request.type == IBV_FLOW_ATTR_ALL_DEFAULT) flow->priority = UINT32_MAX;
  size_t offset = sizeof request;
  for (unsigned count = 0; count < request.num_of_specs; ++count) {
    SpecHeader spec;
    Require(bytes.size() - offset >= sizeof spec);
    std::memcpy(&spec, bytes.data() + offset, sizeof spec);
    Require(spec.size >= sizeof spec && spec.size <= bytes.size() - offset);
    AddTests(spec.type, bytes.data() + offset + sizeof spec, (spec.size - sizeof spec) / 2, flow->tests);
    offset += spec.size;
  }
  command.CoreReply(ib_uverbs_create_flow_resp{0, context.Add(flow)});
}

}  // namespace wqekit::nic
