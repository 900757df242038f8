// One end of a connection, as libibverbs makes and drives it.
#include <fcntl.h>

#include "rig.h"

namespace {

constexpr uint64_t kDcKey = 0x5678;

}  // namespace

void End::Register() {
  CHECK((mr = ibv_reg_mr(pd, buffer, kBufferBytes, kAllAccess)) != nullptr);
  details.rkey = mr->rkey;
  details.address = reinterpret_cast<uintptr_t>(buffer);
}

void End::Open(bool is_sender, uint8_t port) {
  direct = Has("direct") || Has("devx");
  buffer =
      static_cast<uint8_t*>(mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (Has("devx")) {
    CreateWithDevx();
  } else {
    pd = open_domain();
    CreateQueuePair(is_sender);
  }
  Register();
  details.lid = lid_of(pd);
  CHECK(ibv_query_gid(pd->context, port, 0, &details.gid) == 0);
  if (Has("devx")) return;
  if (transport == "dc" && !is_sender) Connect({}, {});
  details.qpn = qp->qp_num;
  if (!direct) return;
  mlx5dv_obj objects{};
  objects.qp = {qp, &rings};
  objects.cq = {cq, &completions};
  CHECK(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0);
}

End End::OpenSibling() const {
  End sibling;
  sibling.transport = "rc";
  sibling.pd = pd;
  sibling.details = details;
  sibling.CreateQueuePair(true);
  sibling.details.qpn = sibling.qp->qp_num;
  sibling.Connect(sibling.details, {});
  return sibling;
}

void End::CreateQueuePair(bool is_sender) {
  ibv_cq_init_attr_ex queue{};
  queue.cqe = 2 * kDepth - 1;
  if (Has("events")) queue.channel = channel = ibv_create_comp_channel(pd->context);
  if (Has("lazy")) extended_cq = ibv_create_cq_ex(pd->context, &queue);
  cq = Has("lazy") ? ibv_cq_ex_to_cq(extended_cq) : ibv_create_cq(pd->context, queue.cqe, nullptr, channel, 0);
  CHECK(cq != nullptr && (receive_cq = ibv_create_cq(pd->context, 256, nullptr, nullptr, 0)) != nullptr);
  ibv_qp_init_attr_ex wanted{};
  mlx5dv_qp_init_attr own{};
  wanted.send_cq = cq;
  wanted.recv_cq = receive_cq;
  wanted.pd = pd;
  wanted.qp_type = transport == "ud"   ? IBV_QPT_UD
                   : transport == "rc" ? IBV_QPT_RC
                   : transport == "dc" ? IBV_QPT_DRIVER
                                       : IBV_QPT_XRC_SEND;
  wanted.comp_mask = IBV_QP_INIT_ATTR_PD;
  const bool is_one_way = transport == "dc" || transport == "xrc";
  if (transport == "dc") {
    own.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
    own.dc_init_attr.dc_type = is_sender ? MLX5DV_DCTYPE_DCI : MLX5DV_DCTYPE_DCT;
  }
  if (is_sender || !is_one_way) {
    wanted.cap = {kDepth, is_one_way ? 0 : kDepth, 1, is_one_way ? 0u : 1u, direct ? 0u : 32u};
    wanted.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    wanted.send_ops_flags = IBV_QP_EX_WITH_SEND;
    if (transport != "ud") {
      wanted.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                               IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    }
    if (transport == "rc") {
      own.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
      own.send_ops_flags = MLX5DV_QP_EX_WITH_MEMCPY | MLX5DV_QP_EX_WITH_RAW_WQE | MLX5DV_QP_EX_WITH_MR_LIST;
    }
  }
  if (!is_sender && (is_one_way || Has("srq"))) {
    ibv_srq_init_attr_ex shared{};
    shared.attr = {kDepth, 1, 0};
    shared.pd = pd;
    shared.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD;
    if (transport == "xrc") {
      ibv_xrcd_init_attr domain{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
      shared.xrcd = wanted.xrcd = ibv_open_xrcd(pd->context, &domain);
      shared.srq_type = IBV_SRQT_XRC;
      shared.cq = receive_cq;
      shared.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
      wanted.qp_type = IBV_QPT_XRC_RECV;
      wanted.comp_mask = IBV_QP_INIT_ATTR_XRCD;
    }
    CHECK((srq = ibv_create_srq_ex(pd->context, &shared)) != nullptr);
    if (transport == "xrc") CHECK(ibv_get_srq_num(srq, &details.srqn) == 0);
    if (transport != "xrc") wanted.srq = srq;
    own.dc_init_attr.dct_access_key = kDcKey;
  }
  qp = own.comp_mask != 0 ? mlx5dv_create_qp(pd->context, &wanted, &own) : ibv_create_qp_ex(pd->context, &wanted);
  CHECK(qp != nullptr);
}

void End::Connect(const Details& other, const Settings& settings) {
  peer = other;
  if (Has("devx")) return ConnectWithDevx(settings);
  const bool is_target = srq != nullptr && !Has("srq");
  if (transport == "dc" && qp->state != IBV_QPS_RESET) return;
  ibv_qp_attr attr{};
  attr.port_num = attr.ah_attr.port_num = settings.port;
  attr.qp_access_flags = kRemoteAccess;
  attr.qkey = kQkey;
  attr.path_mtu = settings.mtu;
  attr.dest_qp_num = other.qpn;
  attr.ah_attr.dlid = other.lid;
  attr.ah_attr.is_global = settings.port != 1;
  attr.ah_attr.grh.dgid = other.gid;
  attr.ah_attr.grh.hop_limit = 1;
  attr.sq_psn = settings.sq_psn;
  attr.rq_psn = settings.rq_psn;
  attr.max_rd_atomic = settings.max_rd_atomic;
  attr.max_dest_rd_atomic = settings.max_dest_rd_atomic;
  attr.min_rnr_timer = 12;
  attr.timeout = 14;
  attr.retry_cnt = attr.rnr_retry = 7;
  const int sending = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN;
  const int path = IBV_QP_AV | IBV_QP_PATH_MTU;
  int masks[] = {IBV_QP_ACCESS_FLAGS, path | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN, sending};
  if (transport == "rc" || is_target) masks[1] |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  if (transport == "dc")
    masks[0] = is_target ? IBV_QP_ACCESS_FLAGS : 0, masks[1] = path | (is_target ? IBV_QP_MIN_RNR_TIMER : 0);
  if (transport == "ud") masks[0] = IBV_QP_QKEY, masks[1] = 0, masks[2] = IBV_QP_SQ_PSN;
  masks[0] |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
  for (int state = qp->state + 1; state <= (is_target ? IBV_QPS_RTR : settings.state); ++state) {
    attr.qp_state = static_cast<ibv_qp_state>(state);
    CHECK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[state - IBV_QPS_INIT]) == 0);
  }
  if (!is_target) CHECK((ah = ibv_create_ah(pd, &attr.ah_attr)) != nullptr);
}

void End::Receive(uint32_t offset, uint32_t length, uint32_t lkey) {
  ibv_sge piece{reinterpret_cast<uintptr_t>(buffer) + offset, length, lkey != 0 ? lkey : details.rkey};
  ibv_recv_wr request{0, nullptr, &piece, 1};
  ibv_recv_wr* refused;
  CHECK((srq != nullptr ? ibv_post_srq_recv(srq, &request, &refused) : ibv_post_recv(qp, &request, &refused)) == 0);
}

void End::Post(const Request& request) {
  if (direct) {
    Write(request, producer);
    Record(++producer);
    return Ring(producer);
  }
  if (Has("list")) return PostList(request);
  ibv_qp_ex* sender = ibv_qp_to_qp_ex(qp);
  const uint32_t rkey = request.rkey != 0 ? request.rkey : peer.rkey;
  const uint64_t remote = peer.address + request.remote;
  ibv_wr_start(sender);
  sender->wr_flags = request.flags & ~IBV_SEND_INLINE;
  if (request.opcode == IBV_WR_SEND) ibv_wr_send(sender);
  if (request.opcode == IBV_WR_RDMA_WRITE) ibv_wr_rdma_write(sender, rkey, remote);
  if (request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM) ibv_wr_rdma_write_imm(sender, rkey, remote, 0);
  if (request.opcode == IBV_WR_RDMA_READ) ibv_wr_rdma_read(sender, rkey, remote);
  if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) ibv_wr_atomic_fetch_add(sender, rkey, remote, 1);
  if (transport == "ud") ibv_wr_set_ud_addr(sender, ah, peer.qpn, kQkey);
  if (transport == "dc") mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(sender), ah, peer.qpn, kDcKey);
  if (transport == "xrc") ibv_wr_set_xrc_srqn(sender, peer.srqn);
  if (request.flags & IBV_SEND_INLINE) {
    ibv_wr_set_inline_data(sender, buffer + request.local, request.length);
  } else {
    ibv_wr_set_sge(sender, request.lkey != 0 ? request.lkey : details.rkey, details.address + request.local,
                   request.length);
  }
  CHECK(ibv_wr_complete(sender) == 0 || qp->state != IBV_QPS_RTS);
}

void End::PostList(const Request& request) {
  ibv_sge piece{details.address + request.local, request.length, request.lkey != 0 ? request.lkey : details.rkey};
  const uint32_t rkey = request.rkey != 0 ? request.rkey : peer.rkey;
  ibv_send_wr list{};
  list.sg_list = &piece;
  list.num_sge = 1;
  list.opcode = request.opcode;
  list.send_flags = request.flags;
  list.wr.rdma = {peer.address + request.remote, rkey};
  if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) list.wr.atomic = {peer.address + request.remote, 1, 0, rkey};
  if (transport == "ud") list.wr.ud = {ah, peer.qpn, kQkey};
  list.qp_type.xrc.remote_srqn = peer.srqn;
  ibv_send_wr* refused;
  CHECK(ibv_post_send(qp, &list, &refused) == 0 || qp->state != IBV_QPS_RTS);
}

std::optional<bool> End::PollOnce() {
  if (direct) return PollRingOnce();
  ibv_wc completion;
  if (extended_cq == nullptr) {
    return ibv_poll_cq(cq, 1, &completion) == 1 ? std::optional(completion.status == IBV_WC_SUCCESS) : std::nullopt;
  }
  ibv_poll_cq_attr attributes{};
  if (ibv_start_poll(extended_cq, &attributes) != 0) return std::nullopt;
  completion.status = extended_cq->status;
  ibv_end_poll(extended_cq);
  return completion.status == IBV_WC_SUCCESS;
}

bool End::Poll() {
  for (;;) {
    if (channel != nullptr) CHECK(ibv_req_notify_cq(cq, 0) == 0);
    if (const std::optional<bool> is_success = PollOnce()) return *is_success;
    if (channel == nullptr) {
      usleep(50);
      continue;
    }
    ibv_cq* woken;
    void* unused;
    CHECK(ibv_get_cq_event(channel, &woken, &unused) == 0);
    ibv_ack_cq_events(woken, 1);
  }
}
