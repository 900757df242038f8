// Asks the real libmlx5 which bytes it writes. Reads a request on each line, posts it, and prints the ring's contents
// as JSON. The NIC must be stepped, so that it never runs these made-up requests.
#include "poster.h"

#include <endian.h>

#include <algorithm>

namespace {

constexpr uint32_t kBlockBytes = 64;
constexpr uint32_t kLargestFillerBlocks = 15;
constexpr uint32_t kMaxSge = 8;
constexpr uint32_t kMaxInline = 256;
constexpr uint16_t kMaxTsoHeader = 128;
constexpr uint16_t kMaxKeyEntries = 12;
constexpr uint8_t kInfinibandPort = 1;
constexpr uint8_t kEthernetPort = 2;

constexpr uint64_t kDatagramOps = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
constexpr uint64_t kConnectedOps = kDatagramOps | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_RDMA_WRITE |
                                   IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_LOCAL_INV |
                                   IBV_QP_EX_WITH_BIND_MW;
constexpr uint64_t kReliableOps =
    kConnectedOps | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;

constexpr int kInit = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
constexpr int kPath = IBV_QP_AV | IBV_QP_PATH_MTU;
constexpr int kPeer = kPath | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
constexpr int kRetries = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

struct Kind {
  ibv_qp_type type;
  uint64_t operations;
  uint64_t direct_operations;
  int masks[3];  // To INIT, RTR and RTS.
};

const std::map<std::string, Kind> kKinds = {
    {"rc",
     {IBV_QPT_RC,
      kReliableOps,
      MLX5DV_QP_EX_WITH_MR_LIST | MLX5DV_QP_EX_WITH_MR_INTERLEAVED | MLX5DV_QP_EX_WITH_MEMCPY,
      {kInit | IBV_QP_ACCESS_FLAGS, kPeer | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER, kRetries}}},
    {"uc", {IBV_QPT_UC, kConnectedOps, 0, {kInit | IBV_QP_ACCESS_FLAGS, kPeer, IBV_QP_SQ_PSN}}},
    {"ud", {IBV_QPT_UD, kDatagramOps, 0, {kInit | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN}}},
    {"xrc", {IBV_QPT_XRC_SEND, kReliableOps, 0, {kInit | IBV_QP_ACCESS_FLAGS, kPeer, kRetries}}},
    {"dci", {IBV_QPT_DRIVER, kReliableOps, MLX5DV_QP_EX_WITH_MEMCPY, {kInit, kPath, kRetries}}},
    {"eth", {IBV_QPT_RAW_PACKET, IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_TSO, 0, {IBV_QP_PORT, 0, 0}}},
};

Queue CreateQueue(ibv_pd* pd, ibv_cq* cq, const std::string& transport) {
  const Kind& kind = kKinds.at(transport);
  const bool receives = transport != "xrc" && transport != "dci";
  ibv_qp_init_attr_ex attributes = {};
  attributes.send_cq = attributes.recv_cq = cq;
  attributes.cap = {16, receives ? 4u : 0u, kMaxSge, receives ? kMaxSge - 1 : 0u, kMaxInline};
  attributes.qp_type = kind.type;
  attributes.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
  attributes.pd = pd;
  attributes.send_ops_flags = kind.operations;
  if (transport == "eth") {
    attributes.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
    attributes.max_tso_header = kMaxTsoHeader;
  }
  mlx5dv_qp_init_attr direct = {};
  direct.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
  direct.send_ops_flags = kind.direct_operations | MLX5DV_QP_EX_WITH_RAW_WQE;
  if (transport == "dci") {
    direct.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_DC;
    direct.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI;
  }
  Queue queue{transport};
  MUST((queue.qp = mlx5dv_create_qp(pd->context, &attributes, &direct)) != nullptr);
  mlx5dv_obj object = {};
  object.qp = {queue.qp, &queue.rings};
  MUST(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP) == 0);
  mlx5dv_mkey_init_attr key = {pd, MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT, kMaxKeyEntries};
  MUST((queue.indirect_key = mlx5dv_create_mkey(&key)) != nullptr);
  return queue;
}

// Going through RESET sets the producer counter back to 0.
void Restart(const Queue& queue) {
  ibv_qp_attr attributes = {};
  attributes.port_num = attributes.ah_attr.port_num = queue.transport == "eth" ? kEthernetPort : kInfinibandPort;
  attributes.path_mtu = IBV_MTU_1024;
  attributes.dest_qp_num = queue.qp->qp_num;
  attributes.ah_attr.dlid = attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 1;
  MUST((errno = ibv_modify_qp(queue.qp, &attributes, IBV_QP_STATE)) == 0);
  for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    attributes.qp_state = state;
    MUST((errno = ibv_modify_qp(queue.qp, &attributes,
                                IBV_QP_STATE | kKinds.at(queue.transport).masks[state - IBV_QPS_INIT])) == 0);
  }
}

// Moves the producer counter on with NOPs. A raw WQE also drops any fence that an earlier request left owing.
void Skip(const Queue& queue, uint32_t blocks) {
  ibv_qp_ex* qp = ibv_qp_to_qp_ex(queue.qp);
  ibv_wr_start(qp);
  for (uint32_t left = blocks; left > 0; left -= std::min(left, kLargestFillerBlocks)) {
    mlx5_wqe_ctrl_seg nop[64] = {};
    nop[0].qpn_ds = htobe32(queue.qp->qp_num << 8 | std::min(left, kLargestFillerBlocks) * 4);
    mlx5dv_wr_raw_wqe(mlx5dv_qp_ex_from_ibv_qp_ex(qp), nop);
  }
  MUST((errno = ibv_wr_complete(qp)) == 0);
}

ibv_ah* CreateAh(ibv_pd* pd, const Request& request) {
  if (!request.Has("route.av.sl")) return nullptr;
  ibv_ah_attr attributes = {};
  attributes.port_num = request.Has("route.av.dmac") ? kEthernetPort : kInfinibandPort;
  attributes.dlid = request.Number("route.av.dlid");
  attributes.sl = request.Number("route.av.sl");
  attributes.src_path_bits = request.Number("route.av.pathBits");
  attributes.static_rate = request.Number("rate");
  if (request.Has("route.av.grh.dgid")) {
    attributes.is_global = 1;
    attributes.grh.flow_label = request.Number("route.av.grh.flowLabel");
    attributes.grh.sgid_index = request.Number("route.av.grh.gidIndex");
    attributes.grh.hop_limit = request.Number("route.av.grh.hopLimit");
    attributes.grh.traffic_class = request.Number("route.av.grh.trafficClass");
    std::memcpy(attributes.grh.dgid.raw, request.Bytes("route.av.grh.dgid").data(), sizeof(ibv_gid));
  }
  ibv_ah* ah = ibv_create_ah(pd, &attributes);
  MUST(ah != nullptr);
  return ah;
}

void PrintBytes(const char* name, const void* ring, uint32_t ring_bytes, uint32_t start, uint32_t size) {
  std::printf("\"%s\":\"", name);
  for (uint32_t at = 0; at < size; at++)
    std::printf("%02x", static_cast<const uint8_t*>(ring)[(start + at) % ring_bytes]);
  std::printf("\",");
}

// Posts twice, over zeros and over ones, which shows the bytes that libmlx5 leaves alone.
void ReportSend(const Queue& queue, const Request& request) {
  auto* ring = static_cast<uint8_t*>(queue.rings.sq.buf);
  const uint32_t ring_bytes = queue.rings.sq.wqe_cnt * kBlockBytes;
  const uint32_t index = queue.rings.sq.wqe_cnt - request.Number("blocksLeft");
  ibv_ah* ah = CreateAh(queue.qp->pd, request);
  for (const int fill : {0x00, 0xff}) {
    Restart(queue);
    Skip(queue, index);
    std::memset(ring, fill, ring_bytes);
    Post(queue, request, ah);
    const uint32_t ds = be32toh(reinterpret_cast<mlx5_wqe_ctrl_seg*>(ring + index * kBlockBytes)->qpn_ds) & 0x3f;
    PrintBytes(fill == 0 ? "overZeros" : "overOnes", ring, ring_bytes, index * kBlockBytes, ds * 16);
  }
  std::printf("\"index\":%u,\"key\":%u,\"frame\":\"%p\",", index, queue.indirect_key->lkey,
              static_cast<void*>(frame_buffer));
  if (ah == nullptr) return;
  mlx5dv_ah handle = {};
  mlx5dv_obj object = {};
  object.ah = {ah, &handle};
  MUST(mlx5dv_init_obj(&object, MLX5DV_OBJ_AH) == 0);
  PrintBytes("dmac", handle.av->rmac, sizeof handle.av->rmac, 0, sizeof handle.av->rmac);
  MUST(ibv_destroy_ah(ah) == 0);
}

void ReportReceive(const Queue& queue, const Request& request) {
  std::vector<ibv_sge> sges = request.Sges("data");
  ibv_recv_wr wr = {0, nullptr, sges.data(), static_cast<int>(sges.size())};
  ibv_recv_wr* refused = nullptr;
  if (!request.Has("next")) {
    Restart(queue);
    std::memset(queue.rings.rq.buf, 0, queue.rings.rq.stride);
    MUST((errno = ibv_post_recv(queue.qp, &wr, &refused)) == 0);
    return PrintBytes("overZeros", queue.rings.rq.buf, queue.rings.rq.stride, 0, queue.rings.rq.stride);
  }
  ibv_srq_init_attr attributes = {nullptr, {4, kMaxSge - 1, 0}};
  ibv_srq* srq = ibv_create_srq(queue.qp->pd, &attributes);
  MUST(srq != nullptr);
  mlx5dv_srq ring = {};
  mlx5dv_obj object = {};
  object.srq = {srq, &ring};
  MUST(mlx5dv_init_obj(&object, MLX5DV_OBJ_SRQ) == 0);
  MUST((errno = ibv_post_srq_recv(srq, &wr, &refused)) == 0);
  PrintBytes("overZeros", ring.buf, ring.stride, 0, ring.stride);
  MUST(ibv_destroy_srq(srq) == 0);
}

}  // namespace

int main() {
  ibv_device** device = ibv_get_device_list(nullptr);
  while (device != nullptr && *device != nullptr && std::strcmp((*device)->name, "mlx5_soft0") != 0) device++;
  MUST(device != nullptr && *device != nullptr);
  ibv_context* context = ibv_open_device(*device);
  MUST(context != nullptr);
  ibv_pd* pd = ibv_alloc_pd(context);
  ibv_cq* cq = ibv_create_cq(context, 16, nullptr, nullptr, 0);
  MUST(pd != nullptr && cq != nullptr);

  std::map<std::string, Queue> queues;
  static char line[16384];
  while (std::fgets(line, sizeof line, stdin) != nullptr) {
    const Request request(line);
    const std::string transport = request.Text("queue");
    if (queues.count(transport) == 0) queues[transport] = CreateQueue(pd, cq, transport);
    std::printf("{");
    if (request.Text("op") == "receive")
      ReportReceive(queues[transport], request);
    else
      ReportSend(queues[transport], request);
    std::printf("\"qpn\":%u}\n", queues[transport].qp->qp_num);
  }
  return 0;
}
