// hazards PAUSE_MS CASE:VARIANT:bug|fixed...  runs each case in a process that has that name.
#include "rig.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <map>

namespace {

constexpr uint64_t kDcKey = 0x5678;

std::map<std::string, void (*)(Rig&)>& Cases() {
  static std::map<std::string, void (*)(Rig&)> cases;
  return cases;
}

bool Has(const std::string& variant, const char* word) { return variant.find(word) != std::string::npos; }

}  // namespace

Case::Case(const char* name, void (*run)(Rig&)) { Cases()[name] = run; }

void End::Register() {
  CHECK((mr = ibv_reg_mr(pd, buffer, kBufferBytes, kAllAccess)) != nullptr);
  details.rkey = mr->rkey;
  details.address = reinterpret_cast<uintptr_t>(buffer);
}

void End::Open(const std::string& kind, bool is_sender, bool is_direct, uint8_t port) {
  transport = kind;
  direct = is_direct;
  pd = open_domain();
  CHECK((cq = ibv_create_cq(pd->context, 256, nullptr, nullptr, 0)) != nullptr);
  CHECK((receive_cq = ibv_create_cq(pd->context, 256, nullptr, nullptr, 0)) != nullptr);
  buffer =
      static_cast<uint8_t*>(mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Register();
  CreateQueuePair(is_sender);
  details.lid = lid_of(pd);
  CHECK(ibv_query_gid(pd->context, port, 0, &details.gid) == 0);
  if (transport == "dc" && !is_sender) Connect({}, {});
  details.qpn = qp->qp_num;
  if (!direct) return;
  mlx5dv_obj objects{};
  objects.qp = {qp, &rings};
  objects.cq = {cq, &completions};
  CHECK(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0);
}

void End::CreateQueuePair(bool is_sender) {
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
  } else {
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
    if (transport == "dc") wanted.srq = srq;
    own.dc_init_attr.dct_access_key = kDcKey;
  }
  qp = own.comp_mask != 0 ? mlx5dv_create_qp(pd->context, &wanted, &own) : ibv_create_qp_ex(pd->context, &wanted);
  CHECK(qp != nullptr);
}

void End::Connect(const Details& other, const Settings& settings) {
  peer = other;
  const bool is_target = srq != nullptr;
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
  if (posts_lists) return PostList(request);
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

bool End::Poll() {
  if (!direct) return next_completion(cq).status == IBV_WC_SUCCESS;
  auto* cqe = static_cast<mlx5_cqe64*>(completions.buf) + consumer % completions.cqe_cnt;
  uint8_t op_own;
  do {
    op_own = __atomic_load_n(&cqe->op_own, __ATOMIC_ACQUIRE);
  } while (op_own >> 4 == MLX5_CQE_INVALID || (op_own & 1) != consumer / completions.cqe_cnt % 2);
  completions.dbrec[0] = htobe32(++consumer);
  return op_own >> 4 == MLX5_CQE_REQ;
}

uint8_t* End::Slot(uint32_t counter) const {
  return static_cast<uint8_t*>(rings.sq.buf) + counter % rings.sq.wqe_cnt * MLX5_SEND_WQE_BB;
}

void End::Write(const Request& request, uint32_t counter) const {
  const std::map<ibv_wr_opcode, uint8_t> opcodes = {{IBV_WR_SEND, MLX5_OPCODE_SEND},
                                                    {IBV_WR_RDMA_WRITE, MLX5_OPCODE_RDMA_WRITE},
                                                    {IBV_WR_RDMA_WRITE_WITH_IMM, MLX5_OPCODE_RDMA_WRITE_IMM},
                                                    {IBV_WR_RDMA_READ, MLX5_OPCODE_RDMA_READ},
                                                    {IBV_WR_ATOMIC_FETCH_AND_ADD, MLX5_OPCODE_ATOMIC_FA}};
  uint8_t* next = Slot(counter) + sizeof(mlx5_wqe_ctrl_seg);
  const auto append = [&next](const auto& segment) {
    std::memcpy(next, &segment, sizeof segment);
    next += sizeof segment;
  };
  if (request.opcode != IBV_WR_SEND) {
    append(mlx5_wqe_raddr_seg{htobe64(peer.address + request.remote),
                              htobe32(request.rkey != 0 ? request.rkey : peer.rkey), 0});
  }
  if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) append(mlx5_wqe_atomic_seg{htobe64(1), 0});
  append(mlx5_wqe_data_seg{htobe32(request.length), htobe32(request.lkey != 0 ? request.lkey : details.rkey),
                           htobe64(details.address + request.local)});
  const uint8_t flags = (request.flags & IBV_SEND_SIGNALED ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
                        (request.flags & IBV_SEND_FENCE ? MLX5_WQE_CTRL_FENCE : 0);
  mlx5dv_set_ctrl_seg(reinterpret_cast<mlx5_wqe_ctrl_seg*>(Slot(counter)), counter, opcodes.at(request.opcode), 0,
                      qp->qp_num, flags, (next - Slot(counter)) / 16, 0, 0);
}

void End::Record(uint32_t counter) const {
  __atomic_store_n(&rings.dbrec[MLX5_SND_DBR], htobe32(counter & 0xffff), __ATOMIC_SEQ_CST);
}

void End::Ring(uint32_t counter, uint32_t qpn) const {
  const uint64_t words = uint64_t{((counter - 1) & 0xffff) << 8} << 32 | (qpn != 0 ? qpn : qp->qp_num) << 8 | 3;
  __sync_synchronize();
  *static_cast<volatile uint64_t*>(rings.bf.reg) = htobe64(words);
  __sync_synchronize();
}

Rig::Rig(const std::string& variant, bool has_bug, int pause_ms)
    : bug(has_bug), variant_(variant), pause_ms_(pause_ms) {
  if (!Has(variant, "fork")) return;
  int sockets[2];
  CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0 && (child_ = fork()) >= 0);
  socket_ = sockets[child_ == 0];
  close(sockets[child_ != 0]);
  if (child_ != 0) return;
  for (Order order; read(socket_, &order, sizeof order) == sizeof order;) {
    const Details details = Obey(order);
    CHECK(write(socket_, &details, sizeof details) == sizeof details);
  }
  exit(0);
}

Rig::~Rig() {
  if (child_ == 0) return;
  close(socket_);
  int status;
  CHECK(waitpid(child_, &status, 0) == child_ && status == 0);
}

Details Rig::Obey(const Order& order) {
  if (order.opens) peer_.Open(variant_.substr(0, variant_.find('+')), false, false, order.settings.port);
  if (order.connects) peer_.Connect(order.other, order.settings);
  if (order.action != nullptr) order.action(peer_, bug);
  return peer_.details;
}

Details Rig::Give(const Order& order) {
  if (child_ == 0) return Obey(order);
  Details details;
  CHECK(write(socket_, &order, sizeof order) == sizeof order &&
        read(socket_, &details, sizeof details) == sizeof details);
  return details;
}

void Rig::Connect(const Settings& ours, const Settings& theirs) {
  end.posts_lists = Has(variant_, "list");
  end.Open(variant_.substr(0, variant_.find('+')), true, Has(variant_, "direct"), ours.port);
  end.Connect(Give({nullptr, true, true, end.details, theirs}), ours);
}

void Rig::AtPeer(void (*action)(End&, bool)) { end.peer = Give({action, false, false, {}, {}}); }

int main(int argc, char** argv) {
  int failures = 0;
  for (int position = 2; position < argc; ++position) {
    const pid_t child = fork();
    if (child == 0) {
      constexpr int kMaxSeconds = 30;
      alarm(kMaxSeconds);
      const std::string name = program_invocation_short_name = argv[position];
      const size_t first = name.find(':');
      const size_t last = name.rfind(':');
      Rig rig(name.substr(first + 1, last - first - 1), name.substr(last + 1) == "bug", atoi(argv[1]));
      Cases().at(name.substr(0, first))(rig);
      return 0;
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    if (status != 0) fprintf(stderr, "%s ended with %#x\n", argv[position], status), ++failures;
  }
  return failures != 0;
}
