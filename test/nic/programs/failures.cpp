// Error completions, retries, asynchronous events and refused commands.
#include <cerrno>

#include "harness.h"

namespace {

// The failure, then a flush of the next request.
void ExpectFailure(Side& side, ibv_wc_status status) {
  side.Post(IBV_WR_SEND, {});
  CHECK_EQ(Next(side.cq).status, status);
  CHECK_EQ(Next(side.cq).status, IBV_WC_WR_FLUSH_ERR);
  CHECK_EQ(StateOf(side.qp), IBV_QPS_ERR);
}

void ExpectRawFailure(uint8_t opcode, std::vector<uint32_t> words, ibv_wc_status status,
                      ibv_qp_type type = IBV_QPT_RC) {
  Options options;
  options.type = type;
  Pair pair(options);
  pair.client.PostRaw(opcode, 0, std::move(words));
  ExpectFailure(pair.client, status);
}

}  // namespace

SCENARIO(fails_a_bad_lkey_and_leaves_the_peer_alone) {
  Pair pair;
  pair.server.Receive({pair.server.Range(0, 64)});
  pair.client.Post(IBV_WR_SEND, {{pair.client.Address(), 8, pair.client.mr->lkey ^ 1}});
  ExpectFailure(pair.client, IBV_WC_LOC_PROT_ERR);
  CHECK(IsEmpty(pair.server.cq));
  CHECK_EQ(StateOf(pair.server.qp), IBV_QPS_RTS);
}

SCENARIO(fails_a_write_that_ends_one_byte_past_the_region) {
  Pair pair;
  pair.client.Fill(0);
  pair.server.Receive({}, 7);
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(kPage - 7), pair.server.mr->rkey);
  ExpectFailure(pair.client, IBV_WC_REM_ACCESS_ERR);
  CHECK_EQ(pair.server.bytes[kPage - 7], 0);
  CHECK_EQ(NextEvent(pair.context), IBV_EVENT_QP_ACCESS_ERR);
  const ibv_wc flushed = Next(pair.server.cq);
  CHECK_EQ(flushed.status, IBV_WC_WR_FLUSH_ERR);
  CHECK_EQ(flushed.wr_id, 7);
  // A receive has no doorbell, and is flushed all the same.
  pair.server.Receive({}, 8);
  CHECK_EQ(Next(pair.server.cq).wr_id, 8);
}

SCENARIO(fails_a_key_of_another_domain) {
  Pair pair;
  pair.client.Post(IBV_WR_RDMA_READ, {pair.client.Range(0, 8)}, pair.client.Address(), pair.client.mr->rkey);
  ExpectFailure(pair.client, IBV_WC_REM_ACCESS_ERR);
}

SCENARIO(fails_both_sides_of_a_short_receive) {
  Pair pair;
  pair.server.Receive({pair.server.Range(0, 99)});
  pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, 100)});
  ExpectFailure(pair.client, IBV_WC_REM_INV_REQ_ERR);
  CHECK_EQ(Next(pair.server.cq).status, IBV_WC_LOC_LEN_ERR);
}

SCENARIO(fails_an_operation_that_the_peer_has_not_enabled) {
  Options options;
  options.remote_access = IBV_ACCESS_REMOTE_WRITE;
  Pair pair(options);
  pair.client.Post(IBV_WR_RDMA_READ, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
  ExpectFailure(pair.client, IBV_WC_REM_INV_REQ_ERR);
  CHECK_EQ(NextEvent(pair.context), IBV_EVENT_QP_REQ_ERR);
}

SCENARIO(fails_malformed_wqes) {
  constexpr uint8_t kUnassigned = 0x7f;
  ExpectRawFailure(kUnassigned, {}, IBV_WC_LOC_QP_OP_ERR);
  ExpectRawFailure(MLX5_OPCODE_RDMA_WRITE, {}, IBV_WC_LOC_QP_OP_ERR);
  ExpectRawFailure(MLX5_OPCODE_SEND, {MLX5_INLINE_SEG | 13, 0, 0, 0}, IBV_WC_LOC_QP_OP_ERR);
  ExpectRawFailure(MLX5_OPCODE_RDMA_READ, {0, 0, 0, 0, MLX5_INLINE_SEG | 4}, IBV_WC_LOC_QP_OP_ERR);
  ExpectRawFailure(MLX5_OPCODE_RDMA_READ, {0, 0, 0, 0}, IBV_WC_LOC_QP_OP_ERR, IBV_QPT_UC);
  // A count of zero is 2 GiB.
  ExpectRawFailure(MLX5_OPCODE_SEND, {0, 0, 0, 0}, IBV_WC_LOC_LEN_ERR);
}

SCENARIO(reports_an_unsignalled_wqe_with_another_queues_number) {
  Pair pair;
  mlx5_wqe_ctrl_seg control{};
  mlx5dv_set_ctrl_seg(&control, 0, MLX5_OPCODE_NOP, 0, pair.server.qp->qp_num, 0, 1, 0, 0);
  pair.client.PostBytes(&control);
  ExpectFailure(pair.client, IBV_WC_LOC_QP_OP_ERR);
  // As in public dumps from cards: the true queue number, and bytes that XOR with the CQ index to 0xff.
  for (uint32_t index = 0; index < 2; ++index) {
    const mlx5_cqe64& cqe = pair.client.Cqe(index);
    CHECK_EQ(be32toh(cqe.sop_drop_qpn) & 0xffffff, pair.client.qp->qp_num);
    CHECK_EQ(cqe.op_own, 0xd2);
    uint32_t sum = index;
    for (size_t byte = 0; byte < sizeof cqe; ++byte) sum ^= reinterpret_cast<const uint8_t*>(&cqe)[byte];
    CHECK_EQ(sum, 0xff);
  }
}

SCENARIO(retries_once_per_step_until_the_receiver_is_ready) {
  Options options;
  options.rnr_retries = 3;
  Pair pair(options);
  pair.client.Post(IBV_WR_SEND, {});
  for (int attempt = 0; attempt < 3; ++attempt) CHECK_EQ(Step(), 0);
  pair.server.Receive({});
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  // Success gives the retries back.
  pair.client.Post(IBV_WR_SEND, {});
  for (int attempt = 0; attempt < 3; ++attempt) CHECK_EQ(Step(), 0);
  ExpectFailure(pair.client, IBV_WC_RNR_RETRY_EXC_ERR);
}

SCENARIO(waits_for_ever_with_seven_rnr_retries) {
  Options options;
  options.rnr_retries = 7;
  Pair pair(options);
  pair.client.Post(IBV_WR_SEND, {});
  for (int attempt = 0; attempt < 100; ++attempt) CHECK_EQ(Step(WQEKIT_NIC_STEP_EXHAUST_RETRIES), 0);
  UseDeviceThread();
  pair.server.Receive({});
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
}

SCENARIO(runs_out_of_retries_when_the_peer_is_silent) {
  Options options;
  options.retries = 7;
  Pair pair(options);
  pair.server.Connect(pair.server.qp->qp_num);
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  CHECK_EQ(Step(WQEKIT_NIC_STEP_EXHAUST_RETRIES), 1);
  ExpectFailure(pair.client, IBV_WC_RETRY_EXC_ERR);

  UseDeviceThread();
  pair.client.Connect(pair.server.qp->qp_num);
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  ExpectFailure(pair.client, IBV_WC_RETRY_EXC_ERR);
}

SCENARIO(drops_silently_on_uc) {
  Options options;
  options.type = IBV_QPT_UC;
  Pair pair(options);
  pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, 8)});
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey ^ 1);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(StateOf(pair.server.qp), IBV_QPS_RTS);
}

SCENARIO(breaks_a_cq_that_overruns) {
  Options options;
  options.cq_entries = 4;
  Pair pair(options);
  for (int count = 0; count < 4; ++count) pair.client.Post(IBV_WR_RDMA_WRITE, {});
  Step();
  CHECK(!IsReadable(pair.context->async_fd));
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  Step();
  CHECK_EQ(NextEvent(pair.context), IBV_EVENT_CQ_ERR);
  CHECK_EQ(NextEvent(pair.context), IBV_EVENT_QP_FATAL);
  CHECK_EQ(be16toh(pair.client.Cqe(0).wqe_counter), 0);
}

SCENARIO(holds_sends_back_while_drained) {
  Pair pair;
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_SQD;
  attributes.en_sqd_async_notify = 1;
  CHECK_EQ(ibv_modify_qp(pair.client.qp, &attributes, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  CHECK_EQ(Step(), 0);
  CHECK_EQ(NextEvent(pair.context), IBV_EVENT_SQ_DRAINED);
  attributes.qp_state = IBV_QPS_RTS;
  CHECK_EQ(ibv_modify_qp(pair.client.qp, &attributes, IBV_QP_STATE), 0);
  CHECK_EQ(Step(), 1);
}

// The masks are those of the ibv_modify_qp manual page.
SCENARIO(refuses_each_missing_or_extra_attribute) {
  const Pair pair;
  const Side side(pair.context, {});
  const int required[] = {
      IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT};
  ibv_qp_attr attributes{};
  attributes.port_num = kInfiniBandPort;
  attributes.ah_attr = PathTo(pair.context, kInfiniBandPort, false);
  attributes.path_mtu = IBV_MTU_1024;
  for (const int mask : required) {
    const ibv_qp_state before = attributes.qp_state;
    attributes.qp_state = static_cast<ibv_qp_state>(before + 1);
    for (int bit = 1; bit <= mask; bit <<= 1) {
      if (mask & bit) CHECK_EQ(ibv_modify_qp(side.qp, &attributes, IBV_QP_STATE | (mask & ~bit)), EINVAL);
    }
    CHECK_EQ(ibv_modify_qp(side.qp, &attributes, IBV_QP_STATE | mask | IBV_QP_QKEY), EINVAL);
    CHECK_EQ(StateOf(side.qp), before);
    CHECK_EQ(ibv_modify_qp(side.qp, &attributes, IBV_QP_STATE | mask), 0);
  }
  attributes.qp_state = IBV_QPS_INIT;
  CHECK_EQ(ibv_modify_qp(side.qp, &attributes, IBV_QP_STATE), EINVAL);
}

SCENARIO(refuses_to_destroy_what_is_in_use) {
  const Pair pair;
  CHECK_EQ(ibv_dealloc_pd(pair.client.pd), EBUSY);
  CHECK_EQ(ibv_destroy_cq(pair.client.cq), EBUSY);
  ibv_alloc_dm_attr attributes{64, 0, 0};
  ibv_dm* memory = ibv_alloc_dm(pair.context, &attributes);
  ibv_mr* region = ibv_reg_dm_mr(pair.client.pd, memory, 0, 64, IBV_ACCESS_ZERO_BASED);
  CHECK_EQ(ibv_free_dm(memory), EBUSY);
  CHECK_EQ(ibv_dereg_mr(region), 0);
  CHECK_EQ(ibv_free_dm(memory), 0);
}

SCENARIO(reports_no_flush_for_a_wqe_that_asks_only_for_the_first_error) {
  Pair pair;
  constexpr uint8_t kFirstErrorOnly = 1 << 2;
  for (const uint8_t opcode : {MLX5_OPCODE_NOP, MLX5_OPCODE_RDMA_WRITE, MLX5_OPCODE_NOP}) {
    mlx5_wqe_ctrl_seg control{};
    mlx5dv_set_ctrl_seg(&control, 0, opcode, 0, pair.client.qp->qp_num, kFirstErrorOnly, 1, 0, 0);
    pair.client.PostBytes(&control);
  }
  CHECK_EQ(Step(), 3);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_LOC_QP_OP_ERR);
  CHECK(IsEmpty(pair.client.cq));
}
