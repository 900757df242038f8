#include "harness.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>

namespace {

std::map<std::string, void (*)()>& Scenarios() {
  static std::map<std::string, void (*)()> scenarios;
  return scenarios;
}

ibv_cq* CreateCq(ibv_context* context, const Options& options) {
  ibv_cq_init_attr_ex attributes{};
  attributes.cqe = options.cq_entries - 1;
  attributes.channel = options.channel;
  attributes.wc_flags = options.completion_fields;
  mlx5dv_cq_init_attr vendor{};
  vendor.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE;
  vendor.cqe_size = options.cqe_bytes;
  ibv_cq_ex* cq = mlx5dv_create_cq(context, &attributes, &vendor);
  CHECK(cq != nullptr);
  return ibv_cq_ex_to_cq(cq);
}

ibv_qp* CreateQp(ibv_pd* pd, ibv_cq* cq, const Options& options) {
  ibv_qp_init_attr_ex attributes{};
  attributes.qp_type = options.type;
  attributes.send_cq = attributes.recv_cq = cq;
  attributes.srq = options.srq;
  attributes.cap = {options.depth, options.srq || options.type == IBV_QPT_DRIVER ? 0 : options.depth, 8, 4, 128};
  attributes.sq_sig_all = options.signal_all;
  attributes.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
  attributes.pd = pd;
  attributes.send_ops_flags = IBV_QP_EX_WITH_SEND;
  mlx5dv_qp_init_attr vendor{};
  vendor.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
  vendor.send_ops_flags = MLX5DV_QP_EX_WITH_RAW_WQE;
  if (options.vendor_flags != 0) vendor.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
  vendor.create_flags = options.vendor_flags;
  if (options.type == IBV_QPT_RC) {
    vendor.send_ops_flags |= MLX5DV_QP_EX_WITH_MR_LIST | MLX5DV_QP_EX_WITH_MR_INTERLEAVED | MLX5DV_QP_EX_WITH_MEMCPY;
  } else if (options.type == IBV_QPT_DRIVER) {
    vendor.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_DC;
    vendor.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI;
  } else if (options.type == IBV_QPT_RAW_PACKET) {
    attributes.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
    attributes.max_tso_header = 128;
  }
  if (!options.has_send_operations) {
    attributes.comp_mask &= ~IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    vendor.comp_mask &= ~MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
  }
  ibv_qp* qp = mlx5dv_create_qp(pd->context, &attributes, &vendor);
  CHECK(qp != nullptr);
  return qp;
}

}  // namespace

void Abort(const char* file, int line, const char* what, uint64_t actual, uint64_t expected) {
  std::fprintf(stderr, "%s:%d: %s is %#" PRIx64 ", not %#" PRIx64 "\n", file, line, what, actual, expected);
  _exit(1);
}

Scenario::Scenario(const char* name, void (*body)()) { Scenarios()[name] = body; }

ibv_context* OpenCard(const char* name) {
  ibv_device** devices = ibv_get_device_list(nullptr);
  CHECK(devices != nullptr);
  ibv_context* context = nullptr;
  for (ibv_device** device = devices; *device != nullptr; ++device) {
    if (std::strcmp(ibv_get_device_name(*device), name) == 0) context = ibv_open_device(*device);
  }
  ibv_free_device_list(devices);
  CHECK(context != nullptr);
  return context;
}

void UseDeviceThread() { CHECK_EQ(wqekit_nic_configure("mode", "thread"), 0); }

uint64_t Step(unsigned flags) { return wqekit_nic_step(flags); }

ibv_ah_attr PathTo(ibv_context* context, uint8_t port, bool global) {
  ibv_port_attr description;
  CHECK_EQ(ibv_query_port(context, port, &description), 0);
  ibv_ah_attr path{};
  path.dlid = description.lid;
  path.port_num = port;
  path.is_global = global;
  path.grh.hop_limit = 64;
  CHECK_EQ(ibv_query_gid(context, port, 0, &path.grh.dgid), 0);
  return path;
}

ibv_wc Next(ibv_cq* cq) {
  constexpr time_t kPatienceSeconds = 30;
  const bool stepped = wqekit_nic_is_stepped();
  const time_t deadline = time(nullptr) + kPatienceSeconds;
  ibv_wc completion;
  if (stepped) Step();
  while (ibv_poll_cq(cq, 1, &completion) != 1) {
    CHECK(!stepped && time(nullptr) < deadline);
    usleep(20);
  }
  return completion;
}

bool IsEmpty(ibv_cq* cq) {
  ibv_wc completion;
  return ibv_poll_cq(cq, 1, &completion) == 0;
}

bool IsReadable(int descriptor, int timeout_ms) {
  pollfd entry{descriptor, POLLIN, 0};
  return poll(&entry, 1, timeout_ms) == 1;
}

ibv_qp_state StateOf(ibv_qp* qp) {
  ibv_qp_attr attributes;
  ibv_qp_init_attr initial;
  CHECK_EQ(ibv_query_qp(qp, &attributes, IBV_QP_STATE, &initial), 0);
  return attributes.qp_state;
}

ibv_event_type NextEvent(ibv_context* context) {
  ibv_async_event event;
  CHECK(IsReadable(context->async_fd));
  CHECK_EQ(ibv_get_async_event(context, &event), 0);
  ibv_ack_async_event(&event);
  return event.event_type;
}

Side::Side(ibv_context* context, const Options& chosen)
    : options(chosen),
      pd(options.pd != nullptr ? options.pd : ibv_alloc_pd(context)),
      cq(CreateCq(context, options)),
      qp(CreateQp(pd, cq, options)),
      bytes(static_cast<uint8_t*>(
          mmap(nullptr, options.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
      mr(ibv_reg_mr(pd, bytes, options.bytes, kAllAccess)) {
  CHECK(mr != nullptr);
}

Side::~Side() {
  CHECK_EQ(ibv_destroy_qp(qp), 0);
  CHECK_EQ(ibv_dereg_mr(mr), 0);
  CHECK_EQ(ibv_destroy_cq(cq), 0);
  if (options.pd == nullptr) CHECK_EQ(ibv_dealloc_pd(pd), 0);
  munmap(bytes, options.bytes);
}

void Side::Connect(uint32_t peer_qpn, ibv_qp_state last) {
  constexpr int kPlace = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
  constexpr int kPeer = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  constexpr int kRetries =
      IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  const std::map<ibv_qp_type, std::vector<int>> masks = {
      {IBV_QPT_RC, {kPlace | IBV_QP_ACCESS_FLAGS, kPeer | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER, kRetries}},
      {IBV_QPT_UC, {kPlace | IBV_QP_ACCESS_FLAGS, kPeer, IBV_QP_SQ_PSN}},
      {IBV_QPT_UD, {kPlace | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN}},
      {IBV_QPT_DRIVER, {kPlace, IBV_QP_PATH_MTU | IBV_QP_AV, kRetries}},
      {IBV_QPT_RAW_PACKET, {IBV_QP_PORT, 0, 0}},
  };
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_RESET;
  CHECK_EQ(ibv_modify_qp(qp, &attributes, IBV_QP_STATE), 0);
  attributes.port_num = options.port;
  attributes.qp_access_flags = options.remote_access;
  attributes.qkey = kQkey;
  attributes.ah_attr = PathTo(qp->context, options.port, options.port == kEthernetPort);
  attributes.path_mtu = IBV_MTU_1024;
  attributes.dest_qp_num = peer_qpn;
  attributes.max_rd_atomic = attributes.max_dest_rd_atomic = options.reads;
  attributes.min_rnr_timer = 12;
  attributes.timeout = 10;
  attributes.retry_cnt = options.retries;
  attributes.rnr_retry = options.rnr_retries;
  for (const int mask : masks.at(options.type)) {
    if (attributes.qp_state == last) break;
    attributes.qp_state = static_cast<ibv_qp_state>(attributes.qp_state + 1);
    CHECK_EQ(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask), 0);
  }
}

void Side::Receive(std::vector<ibv_sge> list, uint64_t id) {
  ibv_recv_wr request{id, nullptr, list.data(), static_cast<int>(list.size())};
  ibv_recv_wr* refused;
  CHECK_EQ(options.srq ? ibv_post_srq_recv(options.srq, &request, &refused) : ibv_post_recv(qp, &request, &refused), 0);
}

void Side::Post(ibv_wr_opcode opcode, std::vector<ibv_sge> list, uint64_t address, uint32_t rkey, unsigned flags) {
  ibv_send_wr request{};
  request.opcode = opcode;
  request.sg_list = list.data();
  request.num_sge = static_cast<int>(list.size());
  request.send_flags = IBV_SEND_SIGNALED | flags;
  request.wr.rdma = {address, rkey};
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) request.wr.atomic = {address, 1, 0, rkey};
  ibv_send_wr* refused;
  CHECK_EQ(ibv_post_send(qp, &request, &refused), 0);
}

void Side::PostRaw(uint8_t opcode, uint8_t opmod, std::vector<uint32_t> words, uint32_t immediate) {
  words.resize((words.size() + 3) / 4 * 4);
  const auto octowords = static_cast<uint32_t>(words.size() / 4 + 1);
  words.insert(words.begin(),
               {uint32_t{opmod} << 24 | opcode, qp->qp_num << 8 | octowords, MLX5_WQE_CTRL_CQ_UPDATE, immediate});
  for (uint32_t& word : words) word = htobe32(word);
  PostBytes(words.data());
}

void Side::PostBytes(const void* wqe) {
  ibv_qp_ex* extended = ibv_qp_to_qp_ex(qp);
  ibv_wr_start(extended);
  mlx5dv_wr_raw_wqe(mlx5dv_qp_ex_from_ibv_qp_ex(extended), wqe);
  CHECK_EQ(ibv_wr_complete(extended), 0);
}

// The period is prime, so a piece in the wrong place shows.
void Side::Fill(uint8_t seed) {
  for (size_t index = 0; index < options.bytes; ++index) bytes[index] = static_cast<uint8_t>(1 + (seed + index) % 251);
}

mlx5dv_qp Side::Rings() const {
  mlx5dv_qp rings{};
  mlx5dv_obj object{};
  object.qp = {qp, &rings};
  CHECK_EQ(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP), 0);
  return rings;
}

const mlx5_cqe64& Side::Cqe(uint32_t index) const {
  mlx5dv_cq ring{};
  mlx5dv_obj object{};
  object.cq = {cq, &ring};
  CHECK_EQ(mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ), 0);
  const uint8_t* next_slot = static_cast<uint8_t*>(ring.buf) + (index % ring.cqe_cnt + 1) * ring.cqe_size;
  return reinterpret_cast<const mlx5_cqe64*>(next_slot)[-1];
}

ibv_qp* CreateDcTarget(const Side& owner, ibv_srq* srq, ibv_qp_state last) {
  ibv_qp_init_attr_ex attributes{};
  attributes.qp_type = IBV_QPT_DRIVER;
  attributes.send_cq = attributes.recv_cq = owner.cq;
  attributes.srq = srq;
  attributes.comp_mask = IBV_QP_INIT_ATTR_PD;
  attributes.pd = owner.pd;
  mlx5dv_qp_init_attr vendor{};
  vendor.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
  vendor.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCT;
  vendor.dc_init_attr.dct_access_key = kDcKey;
  ibv_qp* target = mlx5dv_create_qp(owner.pd->context, &attributes, &vendor);
  CHECK(target != nullptr);
  ibv_qp_attr change{};
  change.qp_state = IBV_QPS_INIT;
  change.port_num = kInfiniBandPort;
  change.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
  CHECK_EQ(ibv_modify_qp(target, &change, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS), 0);
  if (last == IBV_QPS_INIT) return target;
  change.qp_state = IBV_QPS_RTR;
  change.ah_attr = PathTo(owner.pd->context, kInfiniBandPort, false);
  change.path_mtu = IBV_MTU_1024;
  CHECK_EQ(ibv_modify_qp(target, &change, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER), 0);
  return target;
}

Pair::Pair(const Options& options, ibv_context* shared)
    : own{shared != nullptr ? nullptr : OpenCard()},
      context(shared != nullptr ? shared : own.context),
      client(context, options),
      server(context, options) {
  client.Connect(server.qp->qp_num);
  server.Connect(client.qp->qp_num);
}

Pair::OwnContext::~OwnContext() {
  if (context != nullptr) ibv_close_device(context);
}

// Runs the scenario that is named, or lists them all.
int main(int count, char** arguments) {
  if (count == 1) {
    for (const auto& [name, body] : Scenarios()) std::puts(name.c_str());
    return 0;
  }
  CHECK_EQ(wqekit_nic_configure("mode", "stepped"), 0);
  Scenarios().at(arguments[1])();
}
