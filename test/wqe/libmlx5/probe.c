// Prints where the system's mlx5dv.h puts each member, and its constants, under our names for them.
#include <infiniband/mlx5dv.h>
#include <stddef.h>
#include <stdio.h>

// `start` is where our segment begins inside their struct.
#define AT(ours, type, member, start) \
  printf("field %s %zu %zu\n", ours, offsetof(struct type, member) - (start), sizeof(((struct type*)0)->member))
#define SAME(segment, type, member) AT(segment "." #member, type, member, 0)
#define SIZE(segments, type) printf("size %s %zu\n", segments, sizeof(struct type))
#define VALUE(ours, constant) printf("value %s %llu\n", ours, (unsigned long long)(constant))
#define OPCODE(name) VALUE("ctrl.opcode." #name, MLX5_OPCODE_##name)
#define CQE_OPCODE(name) VALUE("cqe.opcode." #name, MLX5_CQE_##name)

static void print_messages(void) {
  SIZE("ctrl", mlx5_wqe_ctrl_seg);
  SAME("ctrl", mlx5_wqe_ctrl_seg, opmod_idx_opcode);
  SAME("ctrl", mlx5_wqe_ctrl_seg, qpn_ds);
  SAME("ctrl", mlx5_wqe_ctrl_seg, signature);
  SAME("ctrl", mlx5_wqe_ctrl_seg, dci_stream_channel_id);
  SAME("ctrl", mlx5_wqe_ctrl_seg, fm_ce_se);
  SAME("ctrl", mlx5_wqe_ctrl_seg, imm);
  SIZE("data", mlx5_wqe_data_seg);
  SAME("data", mlx5_wqe_data_seg, byte_count);
  SAME("data", mlx5_wqe_data_seg, lkey);
  SAME("data", mlx5_wqe_data_seg, addr);
  SIZE("inline", mlx5_wqe_inl_data_seg);
  SIZE("raddr", mlx5_wqe_raddr_seg);
  SAME("raddr", mlx5_wqe_raddr_seg, raddr);
  SAME("raddr", mlx5_wqe_raddr_seg, rkey);
  SIZE("atomic", mlx5_wqe_atomic_seg);
  SAME("atomic", mlx5_wqe_atomic_seg, swap_add);
  SAME("atomic", mlx5_wqe_atomic_seg, compare);
  SAME("eth", mlx5_wqe_eth_seg, cs_flags);
  SAME("eth", mlx5_wqe_eth_seg, mss);
  SAME("eth", mlx5_wqe_eth_seg, inline_hdr_sz);
  AT("ethVlan.vlan_tci", mlx5_wqe_eth_seg, inline_hdr_start, 0);
  SIZE("tm", mlx5_wqe_tm_seg);
  SAME("tm", mlx5_wqe_tm_seg, opcode);
  SAME("tm", mlx5_wqe_tm_seg, flags);
  SAME("tm", mlx5_wqe_tm_seg, index);
  SAME("tm", mlx5_wqe_tm_seg, sw_cnt);
  SAME("tm", mlx5_wqe_tm_seg, append_tag);
  SAME("tm", mlx5_wqe_tm_seg, append_mask);
  SIZE("srqNext", mlx5_wqe_srq_next_seg);
  SAME("srqNext", mlx5_wqe_srq_next_seg, next_wqe_index);
  SAME("srqNext", mlx5_wqe_srq_next_seg, signature);
}

static void print_address_vector(void) {
  SIZE("av+avExtension", mlx5_wqe_av);
  AT("av.qkey", mlx5_wqe_av, key.qkey.qkey, 0);
  AT("dcAv.dc_key", mlx5_wqe_av, key.dc_key, 0);
  AT("av.ext..dqp_dct", mlx5_wqe_av, dqp_dct, 0);
  SAME("av", mlx5_wqe_av, stat_rate_sl);
  SAME("av", mlx5_wqe_av, fl_mlid);
  SAME("av", mlx5_wqe_av, rlid);
  AT("avExtension.rmac", mlx5_wqe_av, rmac, 16);
  AT("avExtension.tclass", mlx5_wqe_av, tclass, 16);
  AT("avExtension.hop_limit", mlx5_wqe_av, hop_limit, 16);
  AT("avExtension.grh_gid_fl", mlx5_wqe_av, grh_gid_fl, 16);
  AT("avExtension.rgid", mlx5_wqe_av, rgid, 16);
}

static void print_umr(void) {
  SIZE("umr", mlx5_wqe_umr_ctrl_seg);
  SAME("umr", mlx5_wqe_umr_ctrl_seg, flags);
  SAME("umr", mlx5_wqe_umr_ctrl_seg, klm_octowords);
  SAME("umr", mlx5_wqe_umr_ctrl_seg, bsf_octowords);
  SAME("umr", mlx5_wqe_umr_ctrl_seg, mkey_mask);
  SIZE("mkey", mlx5_wqe_mkey_context_seg);
  SAME("mkey", mlx5_wqe_mkey_context_seg, free);
  SAME("mkey", mlx5_wqe_mkey_context_seg, access_flags);
  SAME("mkey", mlx5_wqe_mkey_context_seg, qpn_mkey);
  SAME("mkey", mlx5_wqe_mkey_context_seg, flags_pd);
  SAME("mkey", mlx5_wqe_mkey_context_seg, start_addr);
  SAME("mkey", mlx5_wqe_mkey_context_seg, len);
  SAME("mkey", mlx5_wqe_mkey_context_seg, bsf_octword_size);
  SAME("mkey", mlx5_wqe_mkey_context_seg, translations_octword_size);
  SAME("mkey", mlx5_wqe_mkey_context_seg, log_page_size);
  SIZE("klm", mlx5_wqe_umr_klm_seg);
  SAME("klm", mlx5_wqe_umr_klm_seg, byte_count);
  SAME("klm", mlx5_wqe_umr_klm_seg, mkey);
  SAME("klm", mlx5_wqe_umr_klm_seg, address);
  SIZE("repeat", mlx5_wqe_umr_repeat_block_seg);
  SAME("repeat", mlx5_wqe_umr_repeat_block_seg, byte_count);
  SAME("repeat", mlx5_wqe_umr_repeat_block_seg, op);
  SAME("repeat", mlx5_wqe_umr_repeat_block_seg, repeat_count);
  SAME("repeat", mlx5_wqe_umr_repeat_block_seg, num_ent);
  SIZE("repeatEntry", mlx5_wqe_umr_repeat_ent_seg);
  SAME("repeatEntry", mlx5_wqe_umr_repeat_ent_seg, stride);
  SAME("repeatEntry", mlx5_wqe_umr_repeat_ent_seg, byte_count);
  SAME("repeatEntry", mlx5_wqe_umr_repeat_ent_seg, memkey);
  SAME("repeatEntry", mlx5_wqe_umr_repeat_ent_seg, va);
}

static void print_completions(void) {
  SIZE("packet+cqe", mlx5_cqe64);
  SAME("packet", mlx5_cqe64, wqe_id);
  SAME("packet", mlx5_cqe64, ml_path);
  SAME("packet", mlx5_cqe64, slid);
  SAME("packet", mlx5_cqe64, flags_rqpn);
  SAME("packet", mlx5_cqe64, hds_ip_ext);
  SAME("packet", mlx5_cqe64, l4_hdr_type_etc);
  SAME("packet", mlx5_cqe64, vlan_info);
  AT("cqe.srqn_uidx", mlx5_cqe64, srqn_uidx, 32);
  AT("cqe.imm_inval_pkey", mlx5_cqe64, imm_inval_pkey, 32);
  AT("cqe.app", mlx5_cqe64, app, 32);
  AT("cqe.app_op", mlx5_cqe64, app_op, 32);
  AT("cqe.app_info", mlx5_cqe64, app_info, 32);
  AT("cqe.byte_cnt", mlx5_cqe64, byte_cnt, 32);
  AT("cqe.timestamp", mlx5_cqe64, timestamp, 32);
  AT("cqe.sop_drop_qpn", mlx5_cqe64, sop_drop_qpn, 32);
  AT("cqe.wqe_counter", mlx5_cqe64, wqe_counter, 32);
  AT("cqe.signature", mlx5_cqe64, signature, 32);
  AT("cqe.op_own", mlx5_cqe64, op_own, 32);
  SIZE("errorHead+errorCqe", mlx5_err_cqe);
  AT("errorCqe.srqn_uidx", mlx5_err_cqe, srqn, 32);
  AT("errorCqe.vendor_err_synd", mlx5_err_cqe, vendor_err_synd, 32);
  AT("errorCqe.syndrome", mlx5_err_cqe, syndrome, 32);
  AT("errorCqe.sop_drop_qpn", mlx5_err_cqe, s_wqe_opcode_qpn, 32);
  AT("errorCqe.wqe_counter", mlx5_err_cqe, wqe_counter, 32);
  AT("errorCqe.op_own", mlx5_err_cqe, op_own, 32);
}

static void print_constants(void) {
  OPCODE(NOP);
  OPCODE(SEND_INVAL);
  OPCODE(RDMA_WRITE);
  OPCODE(RDMA_WRITE_IMM);
  OPCODE(SEND);
  OPCODE(SEND_IMM);
  OPCODE(TSO);
  OPCODE(RDMA_READ);
  OPCODE(ATOMIC_CS);
  OPCODE(ATOMIC_FA);
  OPCODE(ATOMIC_MASKED_CS);
  OPCODE(ATOMIC_MASKED_FA);
  OPCODE(FMR);
  OPCODE(LOCAL_INVAL);
  OPCODE(CONFIG_CMD);
  OPCODE(SET_PSV);
  OPCODE(UMR);
  OPCODE(TAG_MATCHING);
  OPCODE(MMO);
  CQE_OPCODE(REQ);
  CQE_OPCODE(RESP_WR_IMM);
  CQE_OPCODE(RESP_SEND);
  CQE_OPCODE(RESP_SEND_IMM);
  CQE_OPCODE(RESP_SEND_INV);
  CQE_OPCODE(RESIZE_CQ);
  CQE_OPCODE(NO_PACKET);
  CQE_OPCODE(SIG_ERR);
  CQE_OPCODE(REQ_ERR);
  CQE_OPCODE(RESP_ERR);
  CQE_OPCODE(INVALID);
  VALUE("terminator.lkey.terminate", MLX5_INVALID_LKEY);
  VALUE("eth.cs_flags.l3", MLX5_ETH_WQE_L3_CSUM);
  VALUE("eth.cs_flags.l4", MLX5_ETH_WQE_L4_CSUM);
  VALUE("umr.flags.inline", MLX5_WQE_UMR_CTRL_FLAG_INLINE);
  VALUE("umr.flags.failUnlessFree", MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE);
  VALUE("umr.flags.checkQpn", MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN);
  VALUE("umr.mkey_mask.signatureErrors", MLX5_WQE_UMR_CTRL_MKEY_MASK_SIG_ERR);
  VALUE("umr.mkey_mask.bsfEnable", MLX5_WQE_UMR_CTRL_MKEY_MASK_BSF_ENABLE);
  VALUE("umr.mkey_mask.localWrite", MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_LOCAL_WRITE);
  VALUE("umr.mkey_mask.remoteRead", MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_READ);
  VALUE("umr.mkey_mask.remoteWrite", MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_WRITE);
  VALUE("umr.mkey_mask.remoteAtomic", MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_ATOMIC);
  printf("flag CQ_UPDATE %d\nflag SOLICITED %d\n", MLX5_WQE_CTRL_CQ_UPDATE, MLX5_WQE_CTRL_SOLICITED);
  printf("flag FENCE %d\nflag INITIATOR_SMALL_FENCE %d\n", MLX5_WQE_CTRL_FENCE, MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE);
}

int main(void) {
  print_messages();
  print_address_vector();
  print_umr();
  print_completions();
  print_constants();
  return 0;
}
