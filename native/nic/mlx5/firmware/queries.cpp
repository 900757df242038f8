// What the card says about itself. A capability is set only if it is modelled.
#include "nic/mlx5/firmware/commands.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

enum CapabilityGroup { kGeneralGroup = 0, kPagingGroup = 2, kAtomicGroup = 3, kRoceGroup = 4 };

void DescribeGeneral(Call& call) {
  using namespace general_cap;
  for (const Field& flag : {rc, dct, roce, atomic, bf, cq_oi, sctr_data_cqe, cqe_version, compact_address_vector,
                            basic_cyclic_rcv_wqe, fixed_buffer_size, qpc_extension}) {
    call.Set(flag, 1);
  }
  for (const Field& count : {log_max_qp, log_max_cq, log_max_srq, log_max_rmp}) call.Set(count, Log2(kMaxQueuePairs));
  for (const Field& size : {log_max_qp_sz, log_max_srq_sz, log_max_wq_sz}) call.Set(size, Log2(kMaxRingEntries));
  for (const Field& reads : {log_max_ra_req_qp, log_max_ra_res_qp, log_max_ra_req_dc, log_max_ra_res_dc}) {
    call.Set(reads, kLogMaxReads);
  }
  call.Set(log_max_cq_sz, Log2(kMaxCqEntries));
  call.Set(log_max_mkey, Log2(kMaxKeys));
  call.Set(log_max_pd, Log2(kMaxKeys));
  call.Set(log_max_klm_list_size, Log2(kMaxKeyEntries));
  call.Set(log_max_msg, kLogMaxMessageBytes);
  const Quirks& quirks = call.card.quirks;
  if (!quirks.no_memcpy) call.Set(quirks.memcpy_per_qp ? dma_mmo_qp : dma_mmo_sq, 1);
  call.Set(log_dma_mmo_max_size, kLogMaxMemcpyBytes);
  call.Set(log_bf_reg_size, Log2(kBlueFlameRegisterBytes));
  call.Set(log_pg_sz, Log2(static_cast<uint64_t>(getpagesize())));
  call.Set(max_wqe_sz_sq, kMaxSendWqeBytes);
  call.Set(max_wqe_sz_sq_dc, kMaxSendWqeBytes);
  call.Set(max_wqe_sz_rq, kMaxReceiveWqeBytes);
  call.Set(num_ports, call.card.ports.size());
  // A card has one type for all its ports, so this is the first port's.
  call.Set(port_type, call.card.ports[0].address.network == Network::kEthernet);
}

void DescribeAtomics(Call& call) {
  using namespace atomic_cap;
  // Compare-and-swap and fetch-and-add, each plain and masked.
  constexpr uint32_t kOperations = 0xf;
  constexpr uint32_t kSizes = sizeof(uint32_t) | sizeof(uint64_t);
  call.Set(atomic_operations, kOperations);
  call.Set(atomic_size_qp, kSizes);
  call.Set(atomic_size_dc, kSizes);
  // Results of 8 bytes come back in the host's order.
  call.Set(atomic_req_8B_endianness_mode, 1);
  call.Set(supported_atomic_req_8B_endianness_mode_1, 1);
}

void DescribeRoce(Call& call) {
  constexpr uint32_t kRoceV2Port = 4791;
  constexpr uint32_t kFirstSourcePort = 0xc000;
  constexpr uint32_t kGidTableLength = 8;
  call.Set(roce_cap::r_roce_dest_udp_port, kRoceV2Port);
  call.Set(roce_cap::r_roce_min_src_udp_port, kFirstSourcePort);
  call.Set(roce_cap::r_roce_max_src_udp_port, UINT16_MAX);
  call.Set(roce_cap::roce_address_table_size, kGidTableLength);
}

}  // namespace

// The lowest bit of op_mod chooses between current and greatest values, which are the same here.
void QueryCapabilities(Call& call) {
  const uint32_t group = call.Get(header::op_mod) >> 1;
  if (group == kGeneralGroup) DescribeGeneral(call);
  // libmlx5 asks here about DC alone. It has the other transports from ibv_query_device_ex.
  if (group == kPagingGroup) call.Set(odp_cap::dc_odp_caps, 0x3f);
  if (group == kAtomicGroup) DescribeAtomics(call);
  if (group == kRoceGroup) DescribeRoce(call);
}

void QueryVport(Call& call) {
  constexpr uint32_t kLinkUp = 5;
  const Port& port = call.GetPort(query_vport::port_num);
  call.Set(vport_context::port_physical_state, kLinkUp);
  call.Set(vport_context::port_state, IBV_PORT_ACTIVE);
  call.SetBytes(vport_context::port_guid, port.address.gid.data() + sizeof(Gid) / 2);
  call.Set(vport_context::node_guid, call.card.guid);
  call.Set(vport_context::lid, port.address.lid);
}

// The card has one Ethernet port, so the command's port number adds nothing.
void QueryRoceAddress(Call& call) {
  constexpr uint32_t kIpv6 = 1;
  constexpr uint32_t kRoceV2 = 2;
  const Port& port = call.card.ports[call.card.ports[0].address.network == Network::kEthernet ? 0 : 1];
  const uint32_t index = call.GetWithin(query_roce_address::roce_address_index, 0, GidCountOf(port) - 1);
  call.SetBytes(roce_address::source_l3_address, port.address.gid.data());
  call.SetBytes(roce_address::source_mac, MacOf(port.address.gid).data());
  call.Set(roce_address::roce_l3_type, kIpv6);
  call.Set(roce_address::roce_version, index == kRoceV2GidIndex ? kRoceV2 : 0);
}

// A reply of zeros says that the ports are not bonded.
void QueryLag(Call&) {}

}  // namespace wqekit::nic::mlx5::firmware
