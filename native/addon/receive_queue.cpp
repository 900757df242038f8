#include "addon/receive_queue.h"

#include <fcntl.h>

#include "addon/queue_pair.h"

namespace wqekit::addon {

void ScatterGuard::admit(const Context& context, const ibv_sge& buffer) {
  const auto& memory = requireHostMemory(context, buffer, "libmlx5 copies to it when scatterToCqe is on").hostMemory();
  held_.emplace(memory.get(), memory);
}

int SharedReceiveQueue::release() {
  if (xrcCq != nullptr) xrcCq->drain();
  const int result = ibv_destroy_srq(verbs);
  if (result == 0 && xrcCq != nullptr) xrcCq->drain();
  return result;
}

namespace {

RequestRecord& receiveRecord(const Call& call) {
  const uint32_t offset = call[1].u32();
  const uint32_t length = call[2].u32();
  auto* record = reinterpret_cast<RequestRecord*>(call.sandbox().at(offset, length));
  if (offset % kRecordAlignment != 0 || length < sizeof(RequestRecord) ||
      record->entryCount > (length - sizeof(RequestRecord)) / sizeof(ibv_sge)) {
    throw UsageError{"malformed receive record"};
  }
  return *record;
}

ibv_recv_wr checkedReceive(RequestRecord& record, const Context& context, uint32_t maxSge, ScatterGuard& scatter) {
  if (record.entryCount > maxSge) {
    throw UsageError{"the receive has " + std::to_string(record.entryCount) + " buffers, but the queue takes " +
                     std::to_string(maxSge) + "; raise maxSge"};
  }
  // An SRQ would write an empty buffer out, and the card reads a length of zero as 2 GiB.
  int count = 0;
  for (uint32_t i = 0; i < record.entryCount; i++) {
    const ibv_sge buffer = record.entries()[i];
    if (buffer.length == 0) continue;
    if (scatter.enabled) scatter.admit(context, buffer);
    record.entries()[count++] = buffer;
  }
  return {work_id::kReceive | (record.id & work_id::kUserBits), nullptr, record.entries(), count};
}

void checkReceivePosted(const char* verb, int result) {
  if (errorOf(result) == ENOMEM || errorOf(result) == ENOSPC) {
    throw QueueFullError{"the receive queue is full. Room comes back when a receive's completion is polled"};
  }
  checkResult(verb, result);
}

Value postRecv(const Call& call) {
  RequestRecord& record = receiveRecord(call);
  QueuePair& qp = call.resource<QueuePair>(0);
  qp.requireLibraryOwned();
  if (qp.caps.max_recv_wr == 0) throw UsageError{"this queue pair has no receive queue of its own"};
  if (qp.verbs->state == IBV_QPS_RESET) throw UsageError{"a queue pair in the reset state takes no receives"};
  ibv_recv_wr request = checkedReceive(record, qp.context, qp.caps.max_recv_sge, qp.scatter);
  checkReceivePosted("ibv_post_recv", qp.postReceive(request));
  return {};
}

Value postSrqRecv(const Call& call) {
  RequestRecord& record = receiveRecord(call);
  SharedReceiveQueue& srq = call.resource<SharedReceiveQueue>(0);
  ibv_recv_wr request = checkedReceive(record, srq.context, srq.maxSge, srq.scatter);
  ibv_recv_wr* refused = nullptr;
  checkReceivePosted("ibv_post_srq_recv", ibv_post_srq_recv(srq.verbs, &request, &refused));
  return {};
}

Value openXrcd(const Call& call) {
  Context& context = call.resource<Context>(0);
  ibv_xrcd_init_attr attributes{};
  attributes.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS;
  attributes.fd = -1;
  attributes.oflags = O_CREAT;
  ibv_xrcd* xrcd = checkCreated("ibv_open_xrcd", ibv_open_xrcd(context.verbs, &attributes));
  return call.adopt(std::make_unique<XrcDomain>(xrcd), {&context});
}

Value createSrq(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  const Value options = call[1];
  auto* xrcd = call.optionalResource<XrcDomain>(options["xrcd"]);
  auto* cq = call.optionalResource<CompletionQueue>(options["cq"]);
  pd.requireSameDevice(xrcd);
  pd.requireSameDevice(cq);
  if ((xrcd == nullptr) != (cq == nullptr)) throw UsageError{"an XRC receive queue needs both xrcd and cq"};
  if (cq != nullptr && cq->direct) throw UsageError{"libmlx5 owns a shared receive queue, so its cq cannot be direct"};

  auto srq = std::make_unique<SharedReceiveQueue>(pd.context);
  srq->xrcCq = cq;
  srq->scatter.enabled = options["scatterToCqe"].flag();
  ibv_srq_init_attr_ex attributes{};
  attributes.comp_mask = IBV_SRQ_INIT_ATTR_PD;
  attributes.pd = pd.verbs;
  attributes.srq_context = static_cast<Resource*>(srq.get());
  attributes.attr.max_wr = options["maxWr"].u32();
  attributes.attr.max_sge = options["maxSge"].u32();
  if (xrcd != nullptr) {
    attributes.comp_mask |= IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
    attributes.srq_type = IBV_SRQT_XRC;
    attributes.xrcd = xrcd->verbs;
    attributes.cq = cq->verbs;
  }
  // With no more than a domain, this is ibv_create_srq.
  srq->verbs =
      checkCreated(xrcd ? "ibv_create_srq_ex" : "ibv_create_srq", ibv_create_srq_ex(pd.context.verbs, &attributes));
  srq->maxSge = attributes.attr.max_sge;
  uint32_t number = 0;
  if (xrcd != nullptr) ibv_get_srq_num(srq->verbs, &number);
  return call.adopt(std::move(srq), {&pd, xrcd, cq})
      .set("number", number)
      .set("maxWr", attributes.attr.max_wr)
      .set("maxSge", attributes.attr.max_sge);
}

Value setSrqLimit(const Call& call) {
  ibv_srq_attr attributes{};
  attributes.srq_limit = call[1].u32();
  checkResult("ibv_modify_srq", ibv_modify_srq(call.resource<SharedReceiveQueue>(0).verbs, &attributes, IBV_SRQ_LIMIT));
  return {};
}

Value querySrq(const Call& call) {
  ibv_srq_attr attributes{};
  checkResult("ibv_query_srq", ibv_query_srq(call.resource<SharedReceiveQueue>(0).verbs, &attributes));
  return call.object()
      .set("maxWr", attributes.max_wr)
      .set("maxSge", attributes.max_sge)
      .set("limit", attributes.srq_limit);
}

const Exports exported{
    {"postRecv", postRecv},   {"postSrqRecv", postSrqRecv}, {"openXrcd", openXrcd},
    {"createSrq", createSrq}, {"setSrqLimit", setSrqLimit}, {"querySrq", querySrq},
};

}  // namespace
}  // namespace wqekit::addon
