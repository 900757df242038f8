// Queue pairs.
#include "nic/hooks/verbs.h"
#include "nic/kernel/commands/commands.h"
#include "nic/kernel/leniency.h"

namespace wqekit::nic {
namespace {

constexpr uint32_t kNumberMask = 0xffffff;
constexpr uint8_t kTimerMask = 0x1f;
constexpr uint8_t kRetryMask = 0x7;
constexpr uint32_t kControlledQkey = 0x80000000;

// A further handle to an XRC target, from ibv_open_qp.
struct OpenedQueuePair : Resource {
  std::shared_ptr<QueuePair> qp;
};

Service ServiceOf(const Context& context, const Command& command) {
  switch (command.Number(UVERBS_ATTR_CREATE_QP_TYPE)) {
    case IBV_QPT_RC:
      return Service::kRc;
    case IBV_QPT_UC:
      return Service::kUc;
    case IBV_QPT_UD:
      return Service::kUd;
    case IBV_QPT_RAW_PACKET:
      return Service::kEthernet;
    case IBV_QPT_XRC_SEND:
      return Service::kXrcInitiator;
    case IBV_QPT_XRC_RECV:
      return Service::kXrcTarget;
    case IBV_QPT_DRIVER:
      return context.card.DriverService(command);
  }
  Fail(EINVAL);
}

QueuePair::Setup SetupOf(const Context& context, const Command& command) {
  const uint64_t flags = command.NumberOr(UVERBS_ATTR_CREATE_QP_FLAGS, 0);
  // With no multicast, there is no loopback of it to block.
  constexpr uint64_t kKnownFlags = IB_UVERBS_QP_CREATE_SQ_SIG_ALL | IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
  Require((flags & ~kKnownFlags) == 0, EOPNOTSUPP);
  Require(!command.Has(UVERBS_ATTR_CREATE_QP_SOURCE_QPN) && !command.Has(UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE),
          EOPNOTSUPP);
  QueuePair::Setup setup;
  setup.service = ServiceOf(context, command);
  Require(setup.service == Service::kEthernet || !context.card.quirks.no_roce, EOPNOTSUPP);
  setup.signal_all = flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
  setup.capacity = command.Read<ib_uverbs_qp_cap>(UVERBS_ATTR_CREATE_QP_CAP);
  if (setup.service == Service::kXrcTarget) {
    setup.xrcd = context.Get<XrcDomain>(command.Number(UVERBS_ATTR_CREATE_QP_XRCD_HANDLE));
    return setup;
  }
  setup.pd = context.Get<ProtectionDomain>(command.Number(UVERBS_ATTR_CREATE_QP_PD_HANDLE));
  setup.send_cq = context.Get<CompletionQueue>(command.Number(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE));
  if (setup.service == Service::kXrcInitiator) return setup;
  setup.receive_cq = context.Get<CompletionQueue>(command.Number(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE));
  if (command.Has(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE)) {
    setup.srq = context.Get<SharedReceiveQueue>(command.Number(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE));
    Require(!setup.srq->setup.xrcd && setup.service != Service::kEthernet);
  }
  Require(setup.service != Service::kDcTarget || setup.srq);
  return setup;
}

std::shared_ptr<QueuePair> GetQp(const Context& context, uint64_t handle) {
  const std::shared_ptr<Resource> resource = context.Get<Resource>(handle);
  if (std::shared_ptr<QueuePair> qp = std::dynamic_pointer_cast<QueuePair>(resource)) return qp;
  return context.Get<OpenedQueuePair>(handle)->qp;
}

// mlx5 keeps a count of reads and atomics as its logarithm.
uint8_t RoundedUp(uint8_t count) {
  uint32_t power = 1;
  while (power < count) power *= 2;
  return count == 0 ? 0 : static_cast<uint8_t>(std::min<uint32_t>(power, UINT8_MAX));
}

// Fields that are too wide are cut to size, as the firmware's layout does on a card.
Attributes AttributesOf(const ib_uverbs_modify_qp& request) {
  Attributes attributes;
  attributes.path = request.dest;
  attributes.qkey = request.qkey;
  attributes.rq_psn = request.rq_psn & kNumberMask;
  attributes.sq_psn = request.sq_psn & kNumberMask;
  attributes.dest_qp_num = request.dest_qp_num & kNumberMask;
  attributes.qp_access_flags = request.qp_access_flags;
  attributes.pkey_index = request.pkey_index;
  attributes.path_mtu = request.path_mtu;
  attributes.max_rd_atomic = RoundedUp(request.max_rd_atomic);
  attributes.max_dest_rd_atomic = RoundedUp(request.max_dest_rd_atomic);
  attributes.min_rnr_timer = request.min_rnr_timer & kTimerMask;
  attributes.port_num = request.port_num;
  attributes.timeout = request.timeout & kTimerMask;
  attributes.retry_cnt = request.retry_cnt & kRetryMask;
  attributes.rnr_retry = request.rnr_retry & kRetryMask;
  attributes.en_sqd_async_notify = request.en_sqd_async_notify;
  return attributes;
}

}  // namespace

void CreateQp(Context& context, Command& command) {
  context.card.quirks.RequireLockedMemory();
  const std::shared_ptr<QueuePair> qp = context.card.CreateQp(context, command, SetupOf(context, command));
  qp->events =
      AsyncTarget(context, command, UVERBS_ATTR_CREATE_QP_EVENT_FD, command.Number(UVERBS_ATTR_CREATE_QP_USER_HANDLE));
  command.WriteHandle(UVERBS_ATTR_CREATE_QP_HANDLE, context.Add(qp));
  command.Write(UVERBS_ATTR_CREATE_QP_RESP_CAP, qp->setup.capacity);
  // A program learns a DC target's number only at RTR.
  command.Write(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, qp->service() == Service::kDcTarget ? 0 : qp->number);
  hooks::OnCreated(*qp);
  qp->engine.observers.Tell(&Observer::OnQueuePair, *qp, Change::kUpdated);
  if (qp->service() == Service::kEthernet) NoteRawAccess(context.card, "a raw packet queue pair");
}

void OpenQp(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_open_qp>();
  const auto domain = context.Get<XrcDomain>(request.pd_handle);
  QueuePair* qp = context.card.queue_pairs.Find(request.qpn);
  if (qp == nullptr || request.qp_type != IBV_QPT_XRC_RECV) Fail(EINVAL);
  Require(qp->setup.xrcd && qp->setup.xrcd->identity == domain->identity);
  const auto opened = std::make_shared<OpenedQueuePair>();
  opened->qp = Share(*qp);
  ib_uverbs_create_qp_resp reply{};
  reply.qp_handle = context.Add(opened);
  reply.qpn = qp->number;
  command.CoreReply(reply);
}

// Linux overlooks what belongs to the other half of an XRC pair, and perftest relies on that.
uint32_t IgnoredAttributes(Service service) {
  if (service == Service::kXrcInitiator) return IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC;
  return service == Service::kXrcTarget ? IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC : 0;
}

void ModifyQp(Context& context, Command& command) {
  auto request = command.CoreRequest<ib_uverbs_modify_qp>();
  const std::shared_ptr<QueuePair> qp = GetQp(context, request.qp_handle);
  request.attr_mask &= ~IgnoredAttributes(qp->service());
  const uint32_t mask = request.attr_mask;
  Require(!(mask & IBV_QP_RATE_LIMIT), EOPNOTSUPP);
  Require(!(mask & IBV_QP_STATE) || request.qp_state <= IBV_QPS_ERR);
  Require(!(mask & IBV_QP_CUR_STATE) || request.cur_qp_state == qp->state());
  const ibv_qp_state state = mask & IBV_QP_STATE ? static_cast<ibv_qp_state>(request.qp_state) : qp->state();

  const Transition transition = context.card.TransitionFor(qp->service(), qp->state(), state);
  Require(transition.legal && (mask & transition.required) == transition.required);
  Require((mask & ~(transition.required | transition.optional | IBV_QP_STATE)) == 0);
  Require(!(mask & IBV_QP_ALT_PATH), EOPNOTSUPP);
  const ibv_qp_state previous = qp->state();
  ApplyChange(*qp, {state, mask, AttributesOf(request)});
  if ((mask & IBV_QP_QKEY) && (request.qkey & kControlledQkey))
    NoteRawAccess(context.card, "a Q_Key with its top bit set");
  if ((mask & IBV_QP_AV) && IsConnected(qp->service())) NoteDestination(context.card, *qp->port, request.dest.dgid);
  command.CoreReply(ib_uverbs_ex_modify_qp_resp{0, sizeof(ib_uverbs_ex_modify_qp_resp)});
  context.card.ReplyToModify(*qp, previous, command);
  hooks::OnModified(*qp);
}

void QueryQp(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_query_qp>();
  const std::shared_ptr<QueuePair> qp = GetQp(context, request.qp_handle);
  const Attributes& attributes = qp->attributes;
  const ib_uverbs_qp_cap& capacity = qp->setup.capacity;
  ib_uverbs_query_qp_resp reply{};
  reply.dest = attributes.path;
  reply.max_send_wr = capacity.max_send_wr;
  reply.max_recv_wr = capacity.max_recv_wr;
  reply.max_send_sge = capacity.max_send_sge;
  reply.max_recv_sge = capacity.max_recv_sge;
  reply.max_inline_data = capacity.max_inline_data;
  reply.qkey = attributes.qkey;
  reply.rq_psn = attributes.rq_psn;
  reply.sq_psn = attributes.sq_psn;
  reply.dest_qp_num = attributes.dest_qp_num;
  reply.qp_access_flags = attributes.qp_access_flags;
  reply.qp_state = reply.cur_qp_state = qp->state();
  reply.path_mtu = attributes.path_mtu;
  reply.sq_draining = qp->state() == IBV_QPS_SQD && !qp->requester.idle();
  reply.max_rd_atomic = attributes.max_rd_atomic;
  reply.max_dest_rd_atomic = attributes.max_dest_rd_atomic;
  reply.min_rnr_timer = attributes.min_rnr_timer;
  reply.port_num = attributes.port_num;
  reply.timeout = attributes.timeout;
  reply.retry_cnt = attributes.retry_cnt;
  reply.rnr_retry = attributes.rnr_retry;
  reply.sq_sig_all = qp->setup.signal_all;
  context.card.ReplyToQuery(*qp, request.attr_mask, reply);
  command.CoreReply(reply);
}

void DestroyQp(Context& context, Command& command) {
  const uint64_t handle = command.Number(UVERBS_ATTR_DESTROY_QP_HANDLE);
  uint32_t reported = 0;
  if (GetQp(context, handle)->service() != Service::kXrcTarget) {
    reported = context.Destroy<QueuePair>(handle)->events.Close();
  } else {
    // It lives on while others have it open. Its events go only to the handle that made it.
    if (const auto own = std::dynamic_pointer_cast<QueuePair>(context.Get<Resource>(handle))) {
      reported = own->events.Close();
    }
    context.Remove(handle);
  }
  command.Write(UVERBS_ATTR_DESTROY_QP_RESP, ib_uverbs_destroy_qp_resp{reported});
}

}  // namespace wqekit::nic
