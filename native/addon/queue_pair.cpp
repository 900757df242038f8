// Creating, modifying and querying queue pairs.
#include "addon/queue_pair.h"

#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <cstring>

#include "addon/address_handle.h"

namespace wqekit::addon {
namespace {

struct Transport {
  const char* name;
  ibv_qp_type type;
  Addressing addressing;
};

constexpr Transport kTransports[] = {
    {"rc", IBV_QPT_RC, Addressing::kConnected},         {"uc", IBV_QPT_UC, Addressing::kConnected},
    {"ud", IBV_QPT_UD, Addressing::kDatagram},          {"xrc", IBV_QPT_XRC_SEND, Addressing::kXrc},
    {"xrc-target", IBV_QPT_XRC_RECV, Addressing::kXrc}, {"dci", IBV_QPT_DRIVER, Addressing::kDc},
    {"dct", IBV_QPT_DRIVER, Addressing::kDc},           {"eth", IBV_QPT_RAW_PACKET, Addressing::kEthernet},
    {"srd", IBV_QPT_DRIVER, Addressing::kDatagram},
};

const Transport& transportNamed(const std::string& name) {
  for (const Transport& transport : kTransports) {
    if (name == transport.name) return transport;
  }
  throw UsageError{"unknown transport " + name};
}

uint64_t sendOpsFlags(uint32_t enabledKinds, uint64_t Operation::*family) {
  uint64_t flags = 0;
  for (unsigned kind = 0; kind < std::size(kOperations); kind++) {
    if (enabledKinds >> kind & 1) flags |= kOperations[kind].*family;
  }
  return flags;
}

// The objects that a queue pair is made from, besides its protection domain.
struct Attachments {
  Attachments(const Call& call, Value options)
      : sendCq(call.optionalResource<CompletionQueue>(options["sendCq"])),
        recvCq(call.optionalResource<CompletionQueue>(options["recvCq"])),
        srq(call.optionalResource<SharedReceiveQueue>(options["srq"])),
        xrcd(call.optionalResource<XrcDomain>(options["xrcd"])) {}

  CompletionQueue* sendCq;
  CompletionQueue* recvCq;
  SharedReceiveQueue* srq;
  XrcDomain* xrcd;
};

ibv_qp* createMlx5Qp(const QueuePair& qp, Value options, ibv_qp_init_attr_ex& attributes) {
  mlx5dv_qp_init_attr mlx5{};
  if (!qp.scatter.enabled) {
    mlx5.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
    mlx5.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
  } else {
    // It would also turn scatter-to-CQE on for reads, whose buffers are not guarded. TypeScript signals each request.
    attributes.sq_sig_all = 0;
  }
  mlx5.send_ops_flags = sendOpsFlags(qp.enabledKinds, &Operation::mlx5Flags);
  if (mlx5.send_ops_flags != 0) mlx5.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
  if (qp.addressing == Addressing::kDc) {
    mlx5.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_DC;
    const bool isTarget = options["transport"].string() == "dct";
    mlx5.dc_init_attr.dc_type = isTarget ? MLX5DV_DCTYPE_DCT : MLX5DV_DCTYPE_DCI;
    if (isTarget) mlx5.dc_init_attr.dct_access_key = options["dcKey"].u64();
  }
  return checkCreated("mlx5dv_create_qp", mlx5dv_create_qp(qp.context.verbs, &attributes, &mlx5));
}

// Falls back to ibv_post_send on a provider that lacks the ibv_wr_* calls.
ibv_qp* createStandardQp(const QueuePair& qp, ibv_qp_init_attr_ex& attributes) {
  if (attributes.qp_type == IBV_QPT_DRIVER || sendOpsFlags(qp.enabledKinds, &Operation::mlx5Flags) != 0) {
    qp.context.requireMlx5("mlx5dv_create_qp");
  }
  ibv_qp* created = ibv_create_qp_ex(qp.context.verbs, &attributes);
  if (created == nullptr && (errno == EOPNOTSUPP || errno == ENOSYS)) {
    attributes.comp_mask &= ~IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    created = ibv_create_qp_ex(qp.context.verbs, &attributes);
  }
  return checkCreated("ibv_create_qp_ex", created);
}

Value createQp(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  const Value options = call[1];
  auto qp = std::make_unique<QueuePair>(pd.context);
  ibv_qp_init_attr_ex attributes = readQpAttributes(call, pd, options, *qp);
  qp->verbs = pd.context.isMlx5 ? createMlx5Qp(*qp, options, attributes) : createStandardQp(*qp, attributes);
  return adoptQp(call, pd, options, attributes, std::move(qp));
}

// Turns the attributes that src/verbs/qp-state.ts names into an ibv_qp_attr. Reading their properties takes longer
// than the software NIC takes to change state, so a connection that is made again keeps the result.
Value packQpAttributes(const Call& call) {
  const Value given = call[0];
  const int mask = static_cast<int>(call[1].u32());
  const auto field = [&](int bit, const char* name) { return mask & bit ? given[name].u32() : 0; };

  ibv_qp_attr attributes{};
  attributes.qp_state = static_cast<ibv_qp_state>(field(IBV_QP_STATE, "state"));
  attributes.qp_access_flags = field(IBV_QP_ACCESS_FLAGS, "access");
  attributes.pkey_index = field(IBV_QP_PKEY_INDEX, "pkeyIndex");
  attributes.port_num = field(IBV_QP_PORT, "port");
  attributes.qkey = field(IBV_QP_QKEY, "qkey");
  attributes.path_mtu = static_cast<ibv_mtu>(field(IBV_QP_PATH_MTU, "mtu"));
  attributes.timeout = field(IBV_QP_TIMEOUT, "ackTimeout");
  attributes.retry_cnt = field(IBV_QP_RETRY_CNT, "retryCount");
  attributes.rnr_retry = field(IBV_QP_RNR_RETRY, "rnrRetry");
  attributes.rq_psn = field(IBV_QP_RQ_PSN, "receivePsn");
  attributes.sq_psn = field(IBV_QP_SQ_PSN, "sendPsn");
  attributes.max_rd_atomic = field(IBV_QP_MAX_QP_RD_ATOMIC, "maxRdAtomic");
  attributes.max_dest_rd_atomic = field(IBV_QP_MAX_DEST_RD_ATOMIC, "maxDestRdAtomic");
  attributes.min_rnr_timer = field(IBV_QP_MIN_RNR_TIMER, "minRnrTimer");
  attributes.dest_qp_num = field(IBV_QP_DEST_QPN, "remoteQpn");
  if (mask & IBV_QP_AV) attributes.ah_attr = readPath(given["path"]);
  return call.bytes(&attributes, sizeof attributes);
}

// Returns the QP's number, which a DC target gets only now.
Value modifyQp(const Call& call) {
  QueuePair& qp = call.resource<QueuePair>(0);
  const Bytes packed = call[1].bytes();
  const int mask = static_cast<int>(call[2].u32());
  ibv_qp_attr attributes;
  if (packed.length != sizeof attributes) throw UsageError{"the addon expected packed attributes"};
  std::memcpy(&attributes, packed.data, sizeof attributes);
  const bool resets = mask & IBV_QP_STATE && attributes.qp_state == IBV_QPS_RESET;
  if (resets) qp.checkReset();
  checkResult("ibv_modify_qp", ibv_modify_qp(qp.verbs, &attributes, mask));

  if (resets) {
    // Polling a leftover entry has moved the library's indices, which a second reset puts back.
    if (qp.purgeCompletions(qp.verbs->qp_num)) checkResult("ibv_modify_qp", ibv_modify_qp(qp.verbs, &attributes, mask));
    qp.hasReachedRts = false;
    qp.ledger.reset();
    qp.scatter.clear();
  }
  if (attributes.qp_state == IBV_QPS_RTS) qp.hasReachedRts = true;
  return call.number(qp.verbs->qp_num);
}

Value queryQp(const Call& call) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial{};
  const int mask = static_cast<int>(call[1].u32());
  checkResult("ibv_query_qp", ibv_query_qp(call.resource<QueuePair>(0).verbs, &attributes, mask, &initial));
  return call.object()
      .set("state", attributes.qp_state)
      .set("access", attributes.qp_access_flags)
      .set("pkeyIndex", attributes.pkey_index)
      .set("port", attributes.port_num)
      .set("qkey", attributes.qkey)
      .set("mtu", attributes.path_mtu)
      .set("ackTimeout", attributes.timeout)
      .set("retryCount", attributes.retry_cnt)
      .set("rnrRetry", attributes.rnr_retry)
      .set("receivePsn", attributes.rq_psn)
      .set("sendPsn", attributes.sq_psn)
      .set("maxRdAtomic", attributes.max_rd_atomic)
      .set("maxDestRdAtomic", attributes.max_dest_rd_atomic)
      .set("minRnrTimer", attributes.min_rnr_timer)
      .set("remoteQpn", attributes.dest_qp_num)
      .set("path", describePath(call, attributes.ah_attr));
}

mlx5dv_qp mlx5Rings(const QueuePair& qp) {
  if (!qp.context.isMlx5 || qp.caps.max_send_wr == 0) return {};
  return mlx5Details(&mlx5dv_obj::qp, MLX5DV_OBJ_QP, qp.verbs);
}

Value readSendRing(const Call& call) {
  const mlx5dv_qp rings = mlx5Rings(call.resource<QueuePair>(0));
  return call.bytes(rings.sq.buf, size_t{rings.sq.wqe_cnt} * kBlockBytes);
}

Value outstandingSends(const Call& call) { return call.number(call.resource<QueuePair>(0).ledger.outstanding()); }

bool hasRawChecksumOffload(const Context& context) {
  ibv_device_attr device{};
  return ibv_query_device(context.verbs, &device) == 0 && (device.device_cap_flags & IBV_DEVICE_RAW_IP_CSUM);
}

const Exports exported{
    {"createQp", createQp}, {"packQpAttributes", packQpAttributes}, {"modifyQp", modifyQp},
    {"queryQp", queryQp},   {"readSendRing", readSendRing},         {"outstandingSends", outstandingSends},
};

}  // namespace

bool QueuePair::purgeCompletions(uint32_t qpn) {
  bool found = false;
  for (CompletionQueue* cq : completionQueues) {
    cq->drain();
    found |= cq->forget(qpn);
  }
  return found;
}

int QueuePair::release() {
  const uint32_t qpn = verbs->qp_num;
  for (CompletionQueue* cq : completionQueues) cq->drain();
  const int result = ibv_destroy_qp(verbs);
  if (result == 0) purgeCompletions(qpn);
  return result;
}

ibv_qp_init_attr_ex readQpAttributes(const Call& call, const ProtectionDomain& pd, Value options, QueuePair& qp) {
  const Attachments attached(call, options);
  pd.requireSameDevice(attached.sendCq);
  pd.requireSameDevice(attached.recvCq);
  pd.requireSameDevice(attached.srq);
  pd.requireSameDevice(attached.xrcd);

  const Transport& transport = transportNamed(options["transport"].string());
  qp.addressing = transport.addressing;
  qp.enabledKinds = options["kinds"].u32();
  qp.direct = options["direct"].flag();
  qp.scatter.enabled = attached.srq != nullptr ? attached.srq->scatter.enabled : options["scatterToCqe"].flag();
  // An XRC target delivers to any receive queue of its domain, guarded or not.
  if (attached.xrcd != nullptr) qp.scatter.enabled = false;
  qp.hasChecksumOffload = qp.addressing == Addressing::kEthernet && hasRawChecksumOffload(pd.context);
  for (CompletionQueue* cq : {attached.sendCq, attached.recvCq}) {
    if (cq == nullptr) continue;
    if (cq->direct != qp.direct) {
      throw UsageError{"a direct queue pair needs direct completion queues, and any other needs ordinary ones"};
    }
    if (qp.completionQueues.empty() || qp.completionQueues[0] != cq) qp.completionQueues.push_back(cq);
  }

  ibv_qp_init_attr_ex attributes{};
  attributes.qp_context = static_cast<Resource*>(&qp);
  attributes.qp_type = transport.type;
  attributes.sq_sig_all = options["signalAll"].flag();
  attributes.send_cq = attached.sendCq != nullptr ? attached.sendCq->verbs : nullptr;
  attributes.recv_cq = attached.recvCq != nullptr ? attached.recvCq->verbs : nullptr;
  attributes.srq = attached.srq != nullptr ? attached.srq->verbs : nullptr;
  attributes.cap = {options["maxSendWr"].u32(), options["maxRecvWr"].u32(), options["maxSendSge"].u32(),
                    options["maxRecvSge"].u32(), options["maxInline"].u32()};
  if (attached.xrcd != nullptr) {
    attributes.comp_mask = IBV_QP_INIT_ATTR_XRCD;
    attributes.xrcd = attached.xrcd->verbs;
  } else {
    attributes.comp_mask = IBV_QP_INIT_ATTR_PD;
    attributes.pd = pd.verbs;
  }
  if (options["extended"].flag()) {
    attributes.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    attributes.send_ops_flags = sendOpsFlags(qp.enabledKinds, &Operation::standardFlags);
  }
  qp.maxTsoHeader = options["maxTsoHeader"].u32Or(0);
  if (qp.maxTsoHeader != 0) {
    attributes.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
    attributes.max_tso_header = qp.maxTsoHeader;
  }
  return attributes;
}

Value adoptQp(const Call& call, ProtectionDomain& pd, Value options, const ibv_qp_init_attr_ex& attributes,
              std::unique_ptr<QueuePair> owned) {
  const Attachments attached(call, options);
  QueuePair& qp = *owned;
  Value result = call.adopt(std::move(owned), {&pd, attached.sendCq, attached.recvCq, attached.srq, attached.xrcd});

  // A provider may report room in a queue that was not asked for and does not exist.
  qp.caps = attributes.cap;
  if (options["maxSendWr"].u32() == 0) qp.caps.max_send_wr = 0;
  if (options["maxRecvWr"].u32() == 0) qp.caps.max_recv_wr = 0;
  // libmlx5 takes no more buffers than were asked for, whatever the kernel answers.
  qp.caps.max_send_sge = std::min(qp.caps.max_send_sge, options["maxSendSge"].u32());
  if (attributes.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) qp.extended = ibv_qp_to_qp_ex(qp.verbs);
  if (qp.extended != nullptr && qp.context.isMlx5) qp.mlx5 = mlx5dv_qp_ex_from_ibv_qp_ex(qp.extended);
  const mlx5dv_qp rings = mlx5Rings(qp);
  qp.ledger.configure(qp.caps.max_send_wr, static_cast<const uint8_t*>(rings.sq.buf), rings.sq.wqe_cnt);

  const Value caps = call.object()
                         .set("maxSendWr", qp.caps.max_send_wr)
                         .set("maxRecvWr", qp.caps.max_recv_wr)
                         .set("maxSendSge", qp.caps.max_send_sge)
                         .set("maxRecvSge", qp.caps.max_recv_sge)
                         .set("maxInline", qp.caps.max_inline_data)
                         .set("maxWqeBytes", qp.ledger.slotBytes())
                         .set("ringBlocks", rings.sq.wqe_cnt);
  return result.set("number", qp.verbs->qp_num).set("caps", caps);
}

}  // namespace wqekit::addon
