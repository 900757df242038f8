// XRC and DC targets, and windows: the cases in which the responder decides who may come in.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "harness.h"

namespace {

ibv_xrcd* OpenDomain(ibv_context* context, int file, int flags) {
  ibv_xrcd_init_attr attributes{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, file, flags};
  return ibv_open_xrcd(context, &attributes);
}

ibv_qp* OpenTarget(ibv_xrcd* domain, uint32_t number) {
  constexpr uint32_t kGiven = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
  ibv_qp_open_attr attributes{kGiven, number, domain, nullptr, IBV_QPT_XRC_RECV};
  return ibv_open_qp(domain->context, &attributes);
}

// Returns the window's new key.
uint32_t BindToFirstHalf(Side& side, ibv_mw* window) {
  ibv_send_wr request{};
  request.opcode = IBV_WR_BIND_MW;
  request.send_flags = IBV_SEND_SIGNALED;
  request.bind_mw = {window, ibv_inc_rkey(window->rkey), {side.mr, side.Address(), kPage / 2, IBV_ACCESS_REMOTE_WRITE}};
  ibv_send_wr* refused;
  CHECK_EQ(ibv_post_send(side.qp, &request, &refused), 0);
  return request.bind_mw.rkey;
}

}  // namespace

SCENARIO(keeps_a_dc_target_open_after_one_initiators_mistake) {
  Options options;
  options.type = IBV_QPT_DRIVER;
  Pair pair(options);
  ibv_srq_init_attr attributes{nullptr, {4, 1, 0}};
  ibv_srq* srq = ibv_create_srq(pair.server.pd, &attributes);
  ibv_qp* target = CreateDcTarget(pair.server, srq);
  const uint32_t lid = PathTo(pair.context, kInfiniBandPort, false).dlid;
  const auto write = [&](uint64_t key, uint32_t rkey) {
    const uint64_t address = pair.server.Address();
    pair.client.Connect(0);
    pair.client.PostRaw(MLX5_OPCODE_RDMA_WRITE, 0,
                        {High(key), Low(key), target->qp_num, lid, High(address), Low(address), rkey, 0,
                         MLX5_INLINE_SEG | 4, 0x61626364});
    return Next(pair.client.cq).status;
  };
  CHECK_EQ(write(kDcKey + 1, pair.server.mr->rkey), IBV_WC_REM_ACCESS_ERR);
  CHECK_EQ(write(kDcKey, pair.server.mr->rkey ^ 1), IBV_WC_REM_ACCESS_ERR);
  CHECK_EQ(pair.server.bytes[0], 0);
  CHECK_EQ(write(kDcKey, pair.server.mr->rkey), IBV_WC_SUCCESS);
  CHECK_EQ(std::memcmp(pair.server.bytes, "abcd", 4), 0);
  CHECK_EQ(ibv_destroy_qp(target), 0);
  CHECK_EQ(ibv_destroy_srq(srq), 0);
}

SCENARIO(shares_an_xrc_target_through_a_file) {
  const Pair::OwnContext first{OpenCard()};
  ibv_context* second = OpenCard();
  const int file = memfd_create("domain", 0);
  CHECK(OpenDomain(first.context, file, 0) == nullptr);
  ibv_xrcd* made = OpenDomain(first.context, file, O_CREAT | O_EXCL);
  CHECK(OpenDomain(second, file, O_CREAT | O_EXCL) == nullptr);
  ibv_xrcd* joined = OpenDomain(second, file, 0);
  ibv_xrcd* unrelated = OpenDomain(second, -1, O_CREAT);
  ibv_qp_init_attr_ex attributes{};
  attributes.qp_type = IBV_QPT_XRC_RECV;
  attributes.comp_mask = IBV_QP_INIT_ATTR_XRCD;
  attributes.xrcd = made;
  ibv_qp* target = ibv_create_qp_ex(first.context, &attributes);
  const uint32_t number = target->qp_num;

  CHECK(OpenTarget(unrelated, number) == nullptr);
  // Never destroyed: libmlx5 44 crashes freeing a doorbell record that an opened queue pair does not have.
  static ibv_qp* volatile opened = OpenTarget(joined, number);
  CHECK(opened != nullptr);
  CHECK_EQ(ibv_destroy_qp(target), 0);
  CHECK_EQ(StateOf(opened), IBV_QPS_RESET);
  CHECK_EQ(ibv_close_xrcd(joined) | ibv_close_xrcd(unrelated), 0);
  ibv_close_device(second);
  CHECK(OpenTarget(made, number) == nullptr);
  CHECK_EQ(ibv_close_xrcd(made) | close(file), 0);
}

SCENARIO(ties_a_type_2_window_to_its_queue_pair) {
  Pair pair;
  Options same_domain;
  same_domain.pd = pair.server.pd;
  Pair other(same_domain, pair.context);
  ibv_mw* window = ibv_alloc_mw(pair.server.pd, IBV_MW_TYPE_2);
  const uint32_t rkey = BindToFirstHalf(pair.server, window);
  CHECK_EQ(Next(pair.server.cq).status, IBV_WC_SUCCESS);
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(), rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  other.client.Post(IBV_WR_RDMA_WRITE, {other.client.Range(0, 8)}, pair.server.Address(), rkey);
  CHECK_EQ(Next(other.client.cq).status, IBV_WC_REM_ACCESS_ERR);
  BindToFirstHalf(pair.server, window);
  CHECK_EQ(Next(pair.server.cq).status, IBV_WC_MW_BIND_ERR);
  CHECK_EQ(ibv_dealloc_mw(window), 0);
}

SCENARIO(announces_the_first_message_to_a_queue_pair_in_rtr) {
  Pair pair;
  Side late(pair.context, {});
  late.Connect(pair.client.qp->qp_num, IBV_QPS_RTR);
  pair.client.Connect(late.qp->qp_num);
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  CHECK_EQ(Step(), 2);
  CHECK_EQ(NextEvent(pair.context), IBV_EVENT_COMM_EST);
  CHECK(!IsReadable(pair.context->async_fd));
}

SCENARIO(checks_signatures_when_they_are_on) {
  setenv("MLX5_QP_SIGNATURE", "1", 1);
  Pair pair;
  pair.client.Fill(0);
  pair.server.Receive({pair.server.Range(0, 100)});
  pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, 100)});
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(std::memcmp(pair.server.bytes, pair.client.bytes, 100), 0);
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  reinterpret_cast<mlx5_wqe_ctrl_seg*>(static_cast<uint8_t*>(pair.client.Rings().sq.buf) + MLX5_SEND_WQE_BB)->imm ^= 1;
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_LOC_QP_OP_ERR);
}

SCENARIO(fills_an_indirect_key_from_a_list_in_memory) {
  Pair pair;
  Side& server = pair.server;
  mlx5dv_mkey_init_attr attributes{server.pd, MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT, 4};
  mlx5dv_mkey* key = mlx5dv_create_mkey(&attributes);
  const mlx5_wqe_umr_klm_seg list[] = {{htobe32(2), htobe32(server.mr->lkey), htobe64(server.Address(102))},
                                       {htobe32(2), htobe32(server.mr->lkey), htobe64(server.Address(100))}};
  std::memcpy(server.bytes, list, sizeof list);
  struct {
    mlx5_wqe_ctrl_seg control;
    mlx5_wqe_umr_ctrl_seg umr;
    uint8_t context[sizeof(mlx5_wqe_mkey_context_seg)];
    mlx5_wqe_data_seg pointer;
  } wqe{};
  mlx5dv_set_ctrl_seg(&wqe.control, 0, MLX5_OPCODE_UMR, 0, server.qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE, sizeof wqe / 16,
                      0, htobe32(key->lkey));
  wqe.umr.klm_octowords = htobe16(4);
  wqe.umr.mkey_mask = htobe64(MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE | MLX5_WQE_UMR_CTRL_MKEY_MASK_LEN |
                              MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_WRITE);
  mlx5_wqe_mkey_context_seg context{};
  context.access_flags = MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE;
  context.len = htobe64(4);
  std::memcpy(wqe.context, &context, sizeof context);
  mlx5dv_set_data_seg(&wqe.pointer, 64, server.mr->lkey, server.Address());
  server.PostBytes(&wqe);
  CHECK_EQ(Next(server.cq).status, IBV_WC_SUCCESS);

  std::memcpy(pair.client.bytes, "abcd", 4);
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 4)}, 0, key->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(std::memcmp(server.bytes + 100, "cdab", 4), 0);
  CHECK_EQ(mlx5dv_destroy_mkey(key), 0);
}
