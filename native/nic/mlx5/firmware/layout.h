// The layouts of the firmware commands, under the names that mlx5_ifc.h gives them in Linux, rdma-core and UCX.
// No installed header has them. An offset counts bits from the most significant one of the structure's first byte.
#pragma once

#include <cstdint>

namespace wqekit::nic::mlx5::firmware {

struct Field {
  const char* name;
  uint32_t offset;
  uint32_t width;
};

// Each structure says where it lies in its commands, as `kStart`.
#define FIELD(name, offset, width) \
  constexpr Field name { #name, kStart + offset, width }

namespace header {
constexpr uint32_t kStart = 0;
FIELD(opcode, 0x00, 16);
FIELD(op_mod, 0x30, 16);
// Of a reply. The syndrome after it stays zero: a card's are opaque, and we invent none.
FIELD(status, 0x00, 8);
// The number of the object that was made.
FIELD(number, 0x48, 24);
}  // namespace header

// The reply to QUERY_HCA_CAP, for each group of capabilities.
namespace general_cap {
constexpr uint32_t kStart = 0x80;
FIELD(log_dma_mmo_max_size, 0x6b, 5);
FIELD(log_max_srq_sz, 0x80, 8);
FIELD(log_max_qp_sz, 0x88, 8);
FIELD(log_max_qp, 0x9b, 5);
FIELD(log_max_srq, 0xab, 5);
FIELD(log_max_cq_sz, 0xc8, 8);
FIELD(log_max_cq, 0xdb, 5);
FIELD(log_max_mkey, 0xea, 6);
FIELD(fixed_buffer_size, 0x108, 1);
FIELD(log_max_klm_list_size, 0x11a, 6);
FIELD(qpc_extension, 0x122, 1);
FIELD(log_max_ra_req_dc, 0x12a, 6);
FIELD(log_max_ra_res_dc, 0x13a, 6);
FIELD(log_max_ra_req_qp, 0x14a, 6);
FIELD(dma_mmo_sq, 0x153, 1);
FIELD(log_max_ra_res_qp, 0x15a, 6);
FIELD(port_type, 0x1b6, 2);
FIELD(num_ports, 0x1b8, 8);
FIELD(log_max_msg, 0x1c3, 5);
FIELD(cqe_version, 0x1fc, 4);
FIELD(compact_address_vector, 0x200, 1);
FIELD(sctr_data_cqe, 0x215, 1);
FIELD(dct, 0x21a, 1);
FIELD(roce, 0x21d, 1);
FIELD(atomic, 0x21e, 1);
FIELD(cq_oi, 0x220, 1);
FIELD(rc, 0x23f, 1);
FIELD(log_pg_sz, 0x258, 8);
FIELD(bf, 0x260, 1);
FIELD(log_bf_reg_size, 0x26b, 5);
FIELD(max_wqe_sz_sq, 0x290, 16);
FIELD(max_wqe_sz_rq, 0x2b0, 16);
FIELD(max_wqe_sz_sq_dc, 0x2d0, 16);
FIELD(log_max_pd, 0x32b, 5);
FIELD(basic_cyclic_rcv_wqe, 0x380, 1);
FIELD(log_max_rmp, 0x383, 5);
FIELD(log_max_wq_sz, 0x3db, 5);
FIELD(dma_mmo_qp, 0x748, 1);
}  // namespace general_cap

namespace atomic_cap {
constexpr uint32_t kStart = 0x80;
FIELD(atomic_req_8B_endianness_mode, 0x40, 2);
FIELD(supported_atomic_req_8B_endianness_mode_1, 0x46, 1);
FIELD(atomic_operations, 0x90, 16);
FIELD(atomic_size_qp, 0xb0, 16);
FIELD(atomic_size_dc, 0xd0, 16);
}  // namespace atomic_cap

namespace odp_cap {
constexpr uint32_t kStart = 0x80;
// A bit each for send, receive, write, read, atomic and SRQ receive.
FIELD(dc_odp_caps, 0x100, 6);
}  // namespace odp_cap

namespace roce_cap {
constexpr uint32_t kStart = 0x80;
FIELD(r_roce_dest_udp_port, 0xb0, 16);
FIELD(r_roce_max_src_udp_port, 0xc0, 16);
FIELD(r_roce_min_src_udp_port, 0xd0, 16);
FIELD(roce_address_table_size, 0xf0, 16);
}  // namespace roce_cap

namespace query_vport {
constexpr uint32_t kStart = 0;
FIELD(port_num, 0x4c, 4);
}  // namespace query_vport

namespace vport_context {
constexpr uint32_t kStart = 0x80;
FIELD(port_physical_state, 0x110, 4);
FIELD(port_state, 0x118, 4);
FIELD(port_guid, 0x180, 64);
FIELD(node_guid, 0x1c0, 64);
FIELD(lid, 0x300, 16);
}  // namespace vport_context

namespace query_roce_address {
constexpr uint32_t kStart = 0;
FIELD(roce_address_index, 0x40, 16);
}  // namespace query_roce_address

namespace roce_address {
constexpr uint32_t kStart = 0x80;
FIELD(source_l3_address, 0x00, 128);
FIELD(source_mac, 0x90, 48);
FIELD(roce_l3_type, 0xd4, 4);
FIELD(roce_version, 0xd8, 8);
}  // namespace roce_address

namespace create_cq {
constexpr uint32_t kStart = 0;
FIELD(cq_umem_offset, 0x280, 64);
FIELD(cq_umem_id, 0x2c0, 32);
}  // namespace create_cq

namespace cqc {
constexpr uint32_t kStart = 0x80;
FIELD(cqe_sz, 0x08, 3);
FIELD(cc, 0x0b, 1);
FIELD(oi, 0x0e, 1);
FIELD(cqe_comp_en, 0x11, 1);
FIELD(dbr_umem_id, 0x20, 32);
FIELD(log_cq_size, 0x63, 5);
FIELD(uar_page, 0x68, 24);
FIELD(c_eqn, 0xb8, 8);
FIELD(dbr_addr, 0x1c0, 64);
}  // namespace cqc

namespace rmpc {
constexpr uint32_t kStart = 0x100;
FIELD(basic_cyclic_rcv_wqe, 0x20, 1);
}  // namespace rmpc

namespace wq {
constexpr uint32_t kStart = rmpc::kStart + 0x180;
FIELD(wq_type, 0x00, 4);
FIELD(pd, 0x48, 24);
FIELD(dbr_addr, 0x80, 64);
FIELD(log_wq_stride, 0x10c, 4);
FIELD(log_wq_sz, 0x11b, 5);
FIELD(dbr_umem_id, 0x140, 32);
FIELD(wq_umem_id, 0x160, 32);
FIELD(wq_umem_offset, 0x180, 64);
}  // namespace wq

namespace create_qp {
constexpr uint32_t kStart = 0;
FIELD(wq_umem_offset, 0x800, 64);
FIELD(wq_umem_id, 0x840, 32);
}  // namespace create_qp

// Every transition. QUERY_QP names its queue pair in the same place.
namespace modify_qp {
constexpr uint32_t kStart = 0;
FIELD(qpc_ext, 0x40, 1);
FIELD(qpn, 0x48, 24);
FIELD(opt_param_mask, 0x80, 32);
// Each of these bits of opt_param_mask_95_32 selects the field that it is named after.
FIELD(opt_mmo, 0x87c, 1);
FIELD(opt_dci_stream_channel_id, 0x87f, 1);
FIELD(mmo, 0x882, 1);
FIELD(dci_stream_channel_id, 0x890, 16);
}  // namespace modify_qp

namespace qpc {
constexpr uint32_t kStart = 0xc0;
FIELD(state, 0x00, 4);
FIELD(st, 0x08, 8);
FIELD(wq_signature, 0x20, 1);
FIELD(pd, 0x28, 24);
FIELD(mtu, 0x40, 3);
FIELD(log_msg_max, 0x43, 5);
FIELD(log_rq_size, 0x49, 4);
FIELD(log_rq_stride, 0x4d, 3);
FIELD(no_sq, 0x50, 1);
FIELD(log_sq_size, 0x51, 4);
FIELD(uar_page, 0x68, 24);
FIELD(send_dbr_mode, 0x80, 2);
FIELD(user_index, 0x88, 24);
FIELD(remote_qpn, 0xa8, 24);
FIELD(log_sra_max, 0x388, 3);
FIELD(retry_count, 0x38d, 3);
FIELD(rnr_retry, 0x390, 3);
FIELD(next_send_psn, 0x3c8, 24);
FIELD(log_num_dci_stream_channels, 0x3e3, 5);
FIELD(cqn_snd, 0x3e8, 24);
FIELD(log_num_dci_errored_streams, 0x403, 5);
FIELD(log_rra_max, 0x488, 3);
FIELD(rre, 0x490, 1);
FIELD(rwe, 0x491, 1);
FIELD(rae, 0x492, 1);
FIELD(cd_slave_receive, 0x49d, 1);
FIELD(cd_slave_send, 0x49e, 1);
FIELD(min_rnr_nak, 0x4a3, 5);
FIELD(next_rcv_psn, 0x4a8, 24);
FIELD(cqn_rcv, 0x4e8, 24);
FIELD(dbr_addr, 0x500, 64);
FIELD(rq_type, 0x565, 3);
FIELD(srqn_rmpn_xrqn, 0x568, 24);
FIELD(cs_req, 0x630, 8);
FIELD(cs_res, 0x638, 8);
FIELD(dbr_umem_id, 0x720, 32);
}  // namespace qpc

// A queue pair's primary_address_path.
namespace path {
constexpr uint32_t kStart = qpc::kStart + 0xc0;
FIELD(fl, 0x00, 1);
FIELD(pkey_index, 0x10, 16);
FIELD(grh, 0x28, 1);
FIELD(rlid, 0x30, 16);
FIELD(ack_timeout, 0x40, 5);
FIELD(src_addr_index, 0x48, 8);
FIELD(hop_limit, 0x58, 8);
FIELD(tclass, 0x64, 8);
FIELD(flow_label, 0x6c, 20);
FIELD(rgid_rip, 0x80, 128);
FIELD(sl, 0x124, 4);
FIELD(vhca_port_num, 0x128, 8);
}  // namespace path

namespace dctc {
constexpr uint32_t kStart = 0x80;
FIELD(user_index, 0x28, 24);
FIELD(cqn, 0x48, 24);
FIELD(rre, 0x6c, 1);
FIELD(rwe, 0x6d, 1);
FIELD(rae, 0x6e, 1);
FIELD(cs_res, 0x88, 8);
FIELD(min_rnr_nak, 0x93, 5);
FIELD(srqn_xrqn, 0xa8, 24);
FIELD(pd, 0xc8, 24);
FIELD(dc_access_key, 0x100, 64);
FIELD(mtu, 0x145, 3);
FIELD(port, 0x148, 8);
FIELD(pkey_index, 0x150, 16);
}  // namespace dctc

namespace create_mkey {
constexpr uint32_t kStart = 0;
FIELD(input_mkey_index, 0x48, 24);
FIELD(translations_octword_actual_size, 0x300, 32);
}  // namespace create_mkey

namespace mkc {
constexpr uint32_t kStart = 0x80;
FIELD(free, 0x01, 1);
FIELD(access_mode_4_2, 0x03, 3);
FIELD(relaxed_ordering_write, 0x0d, 1);
FIELD(a, 0x11, 1);
FIELD(rw, 0x12, 1);
FIELD(rr, 0x13, 1);
FIELD(lw, 0x14, 1);
FIELD(lr, 0x15, 1);
FIELD(access_mode_1_0, 0x16, 2);
FIELD(mkey_7_0, 0x38, 8);
FIELD(length64, 0x60, 1);
FIELD(bsf_en, 0x61, 1);
FIELD(en_rinval, 0x67, 1);
FIELD(pd, 0x68, 24);
FIELD(start_addr, 0x80, 64);
FIELD(len, 0xc0, 64);
FIELD(translations_octword_size, 0x1a0, 32);
FIELD(log_entity_size, 0x1db, 5);
}  // namespace mkc

// The first entry of a key's list. The others follow it.
namespace klm {
constexpr uint32_t kStart = 0x880;
constexpr uint32_t kBits = 0x80;
FIELD(byte_count, 0x00, 32);
FIELD(mkey, 0x20, 32);
FIELD(address, 0x40, 64);
}  // namespace klm

#undef FIELD

}  // namespace wqekit::nic::mlx5::firmware
