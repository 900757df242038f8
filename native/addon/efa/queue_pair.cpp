#include <algorithm>

#include "addon/efa/queues.h"

namespace wqekit::addon::efa {
namespace {

// The widths of fields in EFA's descriptors. libefa cuts a larger value down without a word.
constexpr uint32_t kMaxQpn = 0xffff;
constexpr uint32_t kMaxLkey = 0xffffff;
constexpr uint32_t kMaxReceiveBytes = 0xffff;

void requireFit(const char* what, uint32_t value, uint32_t limit) {
  if (value <= limit) return;
  throw UsageError{std::string(what) + " is " + std::to_string(value) + ", but EFA takes at most " +
                   std::to_string(limit) + ", and libefa would post a different value"};
}

}  // namespace

void EfaQueuePair::retire(uint64_t workId) {
  if (workId & work_id::kReceive) {
    outstandingReceives_--;
  } else {
    ledger.retireOne();
  }
}

void EfaQueuePair::checkRequest(RequestRecord& record) const {
  const uint16_t flags = record.flags;
  if (verbs->state == IBV_QPS_ERR) throw UsageError{"libefa takes no requests for a queue pair in the error state"};
  if (!(flags & IBV_SEND_SIGNALED)) {
    throw UsageError{"EFA has no unsignalled requests: pass signaled, or create the queue pair with signalAll"};
  }
  if (flags & ~(IBV_SEND_SIGNALED | IBV_SEND_INLINE)) throw UsageError{"EFA has no fence, solicited or checksum flag"};
  if (record.kind != RecordKind::kSend && record.kind != RecordKind::kSendImm) {
    // libefa would copy the bytes over the remote address.
    if (flags & IBV_SEND_INLINE) throw UsageError{"on EFA only a send takes inline data"};
    if (record.entryCount > 1) throw UsageError{"on EFA a read or a write takes one buffer"};
  }
  requireFit("route.remoteQpn", record.remoteNumber, kMaxQpn);
  for (uint32_t i = 0; i < record.entryCount; i++) requireFit("a buffer's lkey", record.entries()[i].lkey, kMaxLkey);
}

// A reset rewinds libefa's pool of request ids without refilling it. Ids would repeat, and polling a completion from
// before would write outside the pool.
void EfaQueuePair::checkReset() const {
  const uint32_t outstanding = ledger.outstanding() + outstandingReceives_;
  if (outstanding == 0) return;
  throw UsageError{"libefa cannot reset a queue pair that has requests outstanding, and this one has " +
                   std::to_string(outstanding) +
                   ". Move it to the error state and poll their completions, or close it"};
}

int EfaQueuePair::postReceive(ibv_recv_wr& request) {
  if (verbs->state == IBV_QPS_ERR) throw UsageError{"libefa takes no receives for a queue pair in the error state"};
  for (int i = 0; i < request.num_sge; i++) {
    requireFit("the length of a receive buffer", request.sg_list[i].length, kMaxReceiveBytes);
    requireFit("a buffer's lkey", request.sg_list[i].lkey, kMaxLkey);
  }
  // libefa would count a receive that has no buffers, and tell the card nothing.
  ibv_sge empty{};
  ibv_recv_wr padded{request.wr_id, nullptr, &empty, 1};
  const int result = QueuePair::postReceive(request.num_sge == 0 ? padded : request);
  if (result == 0) outstandingReceives_++;
  return result;
}

int EfaQueuePair::release() {
  const uint32_t qpn = verbs->qp_num;
  if (const int result = QueuePair::release()) return result;
  for (CompletionQueue* cq : completionQueues) static_cast<EfaCompletionQueue*>(cq)->detach(qpn);
  return 0;
}

namespace {

ibv_qp* createDriverQp(ibv_qp_init_attr_ex& attributes) {
  ibv_qp_init_attr basic{};
  basic.qp_context = attributes.qp_context;
  basic.send_cq = attributes.send_cq;
  basic.recv_cq = attributes.recv_cq;
  basic.cap = attributes.cap;
  basic.qp_type = attributes.qp_type;
  basic.sq_sig_all = attributes.sq_sig_all;
  ibv_qp* created = kCreateDriverQp(attributes.pd, &basic, EFADV_QP_DRIVER_TYPE_SRD);
  attributes.cap = basic.cap;
  return checkCreated(kCreateDriverQp.name, created);
}

ibv_qp* createVerbsQp(ibv_context* context, ibv_qp_init_attr_ex& attributes) {
  if (attributes.qp_type != IBV_QPT_DRIVER) {
    return checkCreated("ibv_create_qp_ex", ibv_create_qp_ex(context, &attributes));
  }
  if (!(attributes.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)) return createDriverQp(attributes);
  efadv_qp_init_attr efa{};
  efa.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD;
  return checkCreated(kCreateQpEx.name, kCreateQpEx(context, &attributes, &efa, sizeof efa));
}

EfaCompletionQueue& efaCq(const Call& call, Value handle) {
  auto* cq = dynamic_cast<EfaCompletionQueue*>(call.optionalResource<CompletionQueue>(handle));
  if (cq == nullptr) throw UsageError{"an EFA queue pair needs completion queues of the same device"};
  return *cq;
}

Value efaCreateQp(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  const Value options = call[1];
  auto qp = std::make_unique<EfaQueuePair>(pd.context);
  ibv_qp_init_attr_ex attributes = readQpAttributes(call, pd, options, *qp);
  EfaCompletionQueue& sendCq = efaCq(call, options["sendCq"]);
  EfaCompletionQueue& recvCq = efaCq(call, options["recvCq"]);
  // libefa divides by max_recv_sge, so even a queue pair that only sends gets the smallest receive queue.
  attributes.cap.max_recv_wr = std::max(attributes.cap.max_recv_wr, 1u);
  attributes.cap.max_recv_sge = std::max(attributes.cap.max_recv_sge, 1u);
  qp->verbs = createVerbsQp(pd.context.verbs, attributes);
  for (EfaCompletionQueue* cq : {&sendCq, &recvCq}) cq->attach(*qp, qp->verbs->qp_num);
  return adoptQp(call, pd, options, attributes, std::move(qp));
}

const Exports exported{{"efaCreateQp", efaCreateQp}};

}  // namespace
}  // namespace wqekit::addon::efa
