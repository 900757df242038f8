// Completion queues, shared receive queues and XRC domains.
#include <fcntl.h>

#include "nic/hooks/verbs.h"
#include "nic/kernel/commands/commands.h"

namespace wqekit::nic {
namespace {

uint32_t Narrow(uint64_t value) {
  Require(value <= UINT32_MAX);
  return static_cast<uint32_t>(value);
}

std::shared_ptr<XrcDomain::Identity> IdentityOfFile(Card& card, int descriptor, uint32_t flags) {
  const std::optional<FileId> file = FileIdOf(descriptor);
  if (!file) Fail(EBADF);
  for (auto entry = card.xrc_domains.begin(); entry != card.xrc_domains.end();) {
    entry = entry->second.expired() ? card.xrc_domains.erase(entry) : std::next(entry);
  }
  std::shared_ptr<XrcDomain::Identity> identity = card.xrc_domains[*file].lock();
  // These two codes are Linux's.
  Require(identity || (flags & O_CREAT), EAGAIN);
  Require(!identity || !(flags & O_EXCL), EINVAL);
  if (!identity) card.xrc_domains[*file] = identity = std::make_shared<XrcDomain::Identity>();
  return identity;
}

}  // namespace

void CreateCq(Context& context, Command& command) {
  context.card.quirks.RequireLockedMemory();
  Require(command.Number(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR) == 0);
  const uint64_t cookie = command.Number(UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
  std::shared_ptr<EventFile> channel;
  if (command.Has(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL)) {
    channel = context.event_files.Get(command.Number(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL), EventFile::Kind::kCompletion);
  }
  CompletionQueueRequest request{Narrow(command.Number(UVERBS_ATTR_CREATE_CQ_CQE)),
                                 Narrow(command.NumberOr(UVERBS_ATTR_CREATE_CQ_FLAGS, 0)), channel != nullptr};
  const std::shared_ptr<CompletionQueue> cq = context.card.CreateCq(context, command, request);
  cq->channel = {channel, cookie};
  cq->events = AsyncTarget(context, command, UVERBS_ATTR_CREATE_CQ_EVENT_FD, cookie);
  command.WriteHandle(UVERBS_ATTR_CREATE_CQ_HANDLE, context.Add(cq));
  command.Write(UVERBS_ATTR_CREATE_CQ_RESP_CQE, request.entries);
  hooks::OnCreated(*cq);
}

void ResizeCq(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_resize_cq>();
  context.card.ResizeCq(*context.Get<CompletionQueue>(request.cq_handle), command, request.cqe);
  ib_uverbs_resize_cq_resp reply{};
  reply.cqe = request.cqe;
  command.CoreReply(reply);
}

void DestroyCq(Context& context, Command& command) {
  const auto cq = context.Destroy<CompletionQueue>(command.Number(UVERBS_ATTR_DESTROY_CQ_HANDLE));
  command.Write(UVERBS_ATTR_DESTROY_CQ_RESP, ib_uverbs_destroy_cq_resp{cq->channel.Close(), cq->events.Close()});
}

void CreateSrq(Context& context, Command& command) {
  context.card.quirks.RequireLockedMemory();
  const uint64_t type = command.Number(UVERBS_ATTR_CREATE_SRQ_TYPE);
  Require(type == IB_UVERBS_SRQT_BASIC || type == IB_UVERBS_SRQT_XRC, EOPNOTSUPP);
  SharedReceiveQueue::Setup setup;
  setup.pd = context.Get<ProtectionDomain>(command.Number(UVERBS_ATTR_CREATE_SRQ_PD_HANDLE));
  setup.max_wr = Narrow(command.Number(UVERBS_ATTR_CREATE_SRQ_MAX_WR));
  setup.max_sge = Narrow(command.Number(UVERBS_ATTR_CREATE_SRQ_MAX_SGE));
  if (type == IB_UVERBS_SRQT_XRC) {
    setup.xrcd = context.Get<XrcDomain>(command.Number(UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE));
    setup.cq = context.Get<CompletionQueue>(command.Number(UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE));
  }
  const std::shared_ptr<SharedReceiveQueue> srq = context.card.CreateSrq(context, command, std::move(setup));
  srq->events = AsyncTarget(context, command, UVERBS_ATTR_CREATE_SRQ_EVENT_FD,
                            command.Number(UVERBS_ATTR_CREATE_SRQ_USER_HANDLE));
  command.WriteHandle(UVERBS_ATTR_CREATE_SRQ_HANDLE, context.Add(srq));
  command.Write(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, srq->setup.max_wr);
  command.Write(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, srq->setup.max_sge);
  command.Write(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, srq->number);
  hooks::OnCreated(*srq);
}

void ModifySrq(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_modify_srq>();
  const auto srq = context.Get<SharedReceiveQueue>(request.srq_handle);
  // No card that we model can resize an SRQ.
  Require(!(request.attr_mask & IBV_SRQ_MAX_WR));
  if (!(request.attr_mask & IBV_SRQ_LIMIT)) return;
  Require(request.srq_limit <= srq->setup.max_wr);
  srq->limit = request.srq_limit;
}

void QuerySrq(Context& context, Command& command) {
  const auto srq = context.Get<SharedReceiveQueue>(command.CoreRequest<ib_uverbs_query_srq>().srq_handle);
  command.CoreReply(ib_uverbs_query_srq_resp{srq->setup.max_wr, srq->setup.max_sge, srq->limit, 0});
}

void DestroySrq(Context& context, Command& command) {
  const auto srq = context.Destroy<SharedReceiveQueue>(command.Number(UVERBS_ATTR_DESTROY_SRQ_HANDLE));
  command.Write(UVERBS_ATTR_DESTROY_SRQ_RESP, ib_uverbs_destroy_srq_resp{srq->events.Close()});
}

void OpenXrcDomain(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_open_xrcd>();
  const auto descriptor = static_cast<int>(request.fd);
  const auto domain = std::make_shared<XrcDomain>();
  domain->identity = descriptor == -1 ? std::make_shared<XrcDomain::Identity>()
                                      : IdentityOfFile(context.card, descriptor, request.oflags);
  ib_uverbs_open_xrcd_resp reply{};
  reply.xrcd_handle = context.Add(domain);
  command.CoreReply(reply);
}

}  // namespace wqekit::nic
