// An encoder made of libmlx5's own mlx5dv_set_* functions and structs. It writes over old contents, as in a ring.
#include <infiniband/mlx5dv.h>

#include "wqekit_encoder.h"

static int opcode_of(const struct wqekit_request* request) {
  switch (request->op) {
    case WQEKIT_SEND:
      if (request->has_invalidate_rkey) return MLX5_OPCODE_SEND_INVAL;
      return request->has_imm ? MLX5_OPCODE_SEND_IMM : MLX5_OPCODE_SEND;
    case WQEKIT_WRITE:
      return request->has_imm ? MLX5_OPCODE_RDMA_WRITE_IMM : MLX5_OPCODE_RDMA_WRITE;
    case WQEKIT_READ:
      return MLX5_OPCODE_RDMA_READ;
    case WQEKIT_COMPARE_SWAP:
      return MLX5_OPCODE_ATOMIC_CS;
    case WQEKIT_FETCH_ADD:
      return MLX5_OPCODE_ATOMIC_FA;
    case WQEKIT_TSO:
      return MLX5_OPCODE_TSO;
    default:
      return WQEKIT_SKIP;
  }
}

static size_t padded(size_t size) { return (size + 15) / 16 * 16; }

static size_t set_address_vector(void* at, const struct wqekit_request* request) {
  struct wqekit_av av = request->av;
  const int is_dc = request->transport == WQEKIT_DCI;
  const uint32_t grh = (uint32_t)(av.has_grh && !av.is_roce) << 30 | av.gid_index << 20 | av.flow_label;
  mlx5dv_set_dgram_seg(at, is_dc ? request->dc_key : (uint64_t)request->qkey << 32,
                       is_dc ? request->dctn : request->remote_qpn, !av.compact, av.sl, 0,
                       av.is_roce ? av.udp_port : av.dlid, av.dmac, av.traffic_class, av.hop_limit, grh, av.dgid);
  return av.compact ? 16 : sizeof(struct mlx5_wqe_datagram_seg);
}

static size_t set_ethernet(void* at, const struct wqekit_request* request) {
  const uint8_t checksums = (request->checksum & WQEKIT_CHECKSUM_L3 ? MLX5_ETH_WQE_L3_CSUM : 0) |
                            (request->checksum & WQEKIT_CHECKSUM_L4 ? MLX5_ETH_WQE_L4_CSUM : 0);
  const size_t fixed = offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start);
  memset(at, 0, fixed);
  mlx5dv_set_eth_seg(at, checksums, request->mss, request->header_size, (uint8_t*)request->header);
  return padded(fixed + request->header_size);
}

static int encode(const struct wqekit_request* request, uint8_t* wqe) {
  const int opcode = opcode_of(request);
  const uint32_t transport = request->transport;
  if (opcode == WQEKIT_SKIP || transport == WQEKIT_XRC || transport == WQEKIT_IPOIB) return WQEKIT_SKIP;
  memset(wqe, 0xa5, 1024);
  // mlx5dv_set_ctrl_seg() leaves these two bytes alone, and a DCI reads its stream from them.
  if (transport == WQEKIT_DCI) wqe[9] = wqe[10] = 0;

  uint8_t* at = wqe + sizeof(struct mlx5_wqe_ctrl_seg);
  if (transport == WQEKIT_UD || transport == WQEKIT_DCI) at += set_address_vector(at, request);
  if (transport == WQEKIT_ETH) at += set_ethernet(at, request);
  if (request->op != WQEKIT_SEND && request->op != WQEKIT_TSO) {
    struct mlx5_wqe_raddr_seg* remote = (void*)at;
    remote->raddr = htobe64(request->remote_address);
    remote->rkey = htobe32(request->rkey);
    at += sizeof *remote;
  }
  if (request->op == WQEKIT_COMPARE_SWAP || request->op == WQEKIT_FETCH_ADD) {
    struct mlx5_wqe_atomic_seg* atomic = (void*)at;
    atomic->swap_add = htobe64(request->op == WQEKIT_FETCH_ADD ? request->add : request->swap);
    if (request->op == WQEKIT_COMPARE_SWAP) atomic->compare = htobe64(request->compare);
    at += sizeof *atomic;
  }
  for (const struct wqekit_piece* piece = request->pieces; piece < request->pieces + request->piece_count; piece++) {
    if (piece->length == 0) continue;
    if (piece->is_inline) {
      struct mlx5_wqe_inl_data_seg* header = (void*)at;
      header->byte_count = htobe32(piece->length | MLX5_INLINE_SEG);
      memcpy(header + 1, request->inline_data + piece->inline_offset, piece->length);
      at += padded(sizeof *header + piece->length);
    } else {
      mlx5dv_set_data_seg((void*)at, piece->length & ~MLX5_INLINE_SEG, piece->lkey, piece->address);
      at += sizeof(struct mlx5_wqe_data_seg);
    }
  }
  const uint8_t flags = request->fence << 5 | (request->signaled ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
                        (request->solicited ? MLX5_WQE_CTRL_SOLICITED : 0);
  const uint32_t imm = htobe32(request->has_invalidate_rkey ? request->invalidate_rkey : request->imm);
  mlx5dv_set_ctrl_seg((void*)wqe, request->index, opcode, 0, request->qpn, flags, (at - wqe) / 16, 0, imm);
  return (at - wqe + MLX5_SEND_WQE_BB - 1) / MLX5_SEND_WQE_BB * MLX5_SEND_WQE_BB;
}

int main(void) { return wqekit_serve(encode); }
