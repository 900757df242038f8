#include "nic/efa/card.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "nic/efa/completion_queue.h"
#include "nic/efa/queue_pair.h"
#include "nic/kernel/leniency.h"
#include "nic/nic.h"
#include "nic/schedule/start.h"

namespace wqekit::nic::efa {
namespace {

constexpr uint16_t kAmazon = 0x1d0f;
constexpr uint16_t kPartId = 0xefa1;

// libefa finds a queue pair by its number modulo this, so numbers go no higher.
constexpr uint32_t kMaxQueues = 4096;
// An lkey has 24 bits, and the core uses eight of them as a tag.
constexpr uint32_t kKeyIndexes = 1 << 16;
constexpr uint32_t kMaxRegions = kKeyIndexes - kFirstKeyIndex;
constexpr uint32_t kMaxDomains = 1 << 15;
// Doorbells count in 16 bits, so no ring is deeper than half of that.
constexpr uint32_t kMaxSendDepth = 4096;
constexpr uint32_t kMaxReceiveDepth = 1 << 15;
constexpr uint32_t kMaxCompletionDepth = 1 << 15;
constexpr uint16_t kSubCqs = 1;

constexpr uint32_t kRights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;

struct EfaAddressHandle : AddressHandle {
  std::shared_ptr<AddressTable::Entry> entry;
};

bool IsPowerOfTwo(uint32_t value) { return value != 0 && (value & (value - 1)) == 0; }

template <typename Descriptor>
bool IsRingSize(uint32_t bytes, uint32_t max_depth) {
  return bytes == 0 || (IsPowerOfTwo(bytes) && bytes >= sizeof(Descriptor) && bytes / sizeof(Descriptor) <= max_depth);
}

// The card has one interconnect, number 0. It reports it for each use that the region's rights allow.
void QueryInterconnects(const Context& context, Command& command) {
  const std::shared_ptr<Key> key = context.Get<Key>(command.Number(abi::kMrHandle));
  uint16_t validity = 0;
  if (key->access & IBV_ACCESS_LOCAL_WRITE) validity |= abi::kReceiveValid;
  if (key->access & IBV_ACCESS_REMOTE_READ) validity |= abi::kRdmaReadValid;
  if (key->access & IBV_ACCESS_REMOTE_WRITE) validity |= abi::kRdmaReceiveValid;
  command.Write(abi::kValidity, validity);
  for (const uint16_t id : {abi::kReceiveId, abi::kRdmaReadId, abi::kRdmaReceiveId}) command.Write(id, uint16_t{0});
}

}  // namespace

Card::Card(Engine& owner, std::string card_name, uint32_t card_slot)
    : nic::Card(owner, std::move(card_name), card_slot, {Network::kEfa},
                {1, kMaxQueues, kKeyIndexes, kMaxQueues, kMaxDomains}) {}

bool Card::PollDoorbells() {
  bool active = false;
  for (const auto& [number, qp] : queue_pairs) active |= static_cast<QueuePair*>(qp)->PollDoorbell();
  for (const auto& [number, cq] : completion_queues) active |= static_cast<CompletionQueue*>(cq)->Notify();
  return active;
}

Card::Identity Card::identity() const { return {kAmazon, kPartId, abi::kVersion, "7: unspecified"}; }

void Card::OpenContext(Context&, Command& command) {
  abi::ContextReply reply{};
  reply.commands_with_answers = abi::ContextReply::kQueryDevice | abi::ContextReply::kCreateAh;
  reply.sub_cqs = kSubCqs;
  reply.inline_bytes = kMaxInlineBytes;
  reply.max_send_ring_bytes = kMaxSendDepth * sizeof(SendDescriptor);
  command.DriverReply(reply);
}

void Card::DescribeDevice(ib_uverbs_ex_query_device_resp& device, Command& command) const {
  ib_uverbs_query_device_resp& base = device.base;
  base.vendor_id = kAmazon;
  base.vendor_part_id = kPartId;
  base.max_mr_size = UINT64_MAX;
  base.page_size_cap = static_cast<uint64_t>(getpagesize());
  base.max_qp = base.max_cq = kMaxQueues;
  base.max_qp_wr = kMaxSendDepth;
  base.max_sge = kMaxSendBuffers;
  base.max_sge_rd = 1;
  base.max_cqe = kMaxCompletionDepth;
  base.max_mr = kMaxRegions;
  base.max_pd = kMaxDomains;
  base.max_ah = AddressTable::kCapacity;

  using Reply = abi::DeviceReply;
  Reply reply{};
  reply.max_send_depth = kMaxSendDepth;
  reply.max_receive_depth = kMaxReceiveDepth;
  reply.max_send_buffers = kMaxSendBuffers;
  reply.max_receive_buffers = kMaxReceiveBuffers;
  reply.max_rdma_bytes = kMaxMessageBytes;
  reply.capabilities =
      Reply::kRdmaRead | Reply::kRdmaWrite | Reply::kRnrRetry | Reply::kCqNotifications | Reply::kCqWithSourceGid;
  command.DriverReply(reply);
}

void Card::DescribePort(ib_uverbs_query_port_resp& port) const {
  port.max_msg_sz = kMaxSendBytes;
  port.link_layer = IBV_LINK_LAYER_UNSPECIFIED;
}

void Card::ReplyToAllocatePd(const ProtectionDomain& pd, Command& command) {
  command.DriverReply(abi::NumberReply{0, static_cast<uint16_t>(pd.number), 0});
}

void Card::CheckAccess(uint32_t access) const {
  Require((access & ~(kRights | IB_UVERBS_ACCESS_OPTIONAL_RANGE)) == 0, EOPNOTSUPP);
}

std::shared_ptr<AddressHandle> Card::CreateAh(Context& context, Command& command, const ib_uverbs_create_ah& request) {
  Require(request.attr.is_global);
  Gid gid;
  std::memcpy(gid.data(), request.attr.grh.dgid, gid.size());
  const auto handle = std::make_shared<EfaAddressHandle>();
  handle->entry = addresses.Acquire(context.Get<ProtectionDomain>(request.pd_handle).get(), gid);
  command.DriverReply(abi::NumberReply{0, handle->entry->number, 0});
  return handle;
}

std::shared_ptr<nic::CompletionQueue> Card::CreateCq(Context& context, Command& command,
                                                     CompletionQueueRequest& request) {
  using Request = abi::CqRequest;
  const auto driver = command.DriverRequest<Request>();
  Require(request.flags == 0 && (driver.flags & ~(Request::kWithChannel | Request::kWithSourceGid)) == 0, EOPNOTSUPP);
  Require(IsPowerOfTwo(request.entries) && request.entries <= kMaxCompletionDepth);
  Require(driver.comp_mask == 0 && driver.sub_cqs == kSubCqs);
  const bool may_be_short = !(driver.flags & Request::kWithSourceGid);
  Require(driver.entry_bytes == sizeof(CompletionEntry) ||
          (may_be_short && driver.entry_bytes == CompletionEntry::kShortBytes));
  const auto cq = std::make_shared<CompletionQueue>(*this, context, request.entries, driver);
  command.DriverReply(cq->Describe());
  return cq;
}

Service Card::DriverService(const Command& command) const {
  Require(command.DriverRequest<abi::QpRequest>().driver_type == abi::QpRequest::kSrd, EOPNOTSUPP);
  return Service::kSrd;
}

std::shared_ptr<nic::QueuePair> Card::CreateQp(Context& context, Command& command, nic::QueuePair::Setup setup) {
  const auto driver = command.DriverRequest<abi::QpRequest>();
  const bool is_srd = setup.service == Service::kSrd;
  Require((is_srd || setup.service == Service::kUd) && driver.flags == 0, EOPNOTSUPP);
  const ib_uverbs_qp_cap& capacity = setup.capacity;
  Require(driver.comp_mask == 0 && capacity.max_inline_data <= kMaxInlineBytes);
  Require(capacity.max_send_sge <= kMaxSendBuffers && capacity.max_recv_sge <= kMaxReceiveBuffers);
  Require(IsRingSize<SendDescriptor>(driver.send_ring_bytes, kMaxSendDepth));
  Require(IsRingSize<ReceiveDescriptor>(driver.receive_ring_bytes, kMaxReceiveDepth));
  const std::optional<uint64_t> seed = is_srd ? schedule::ShuffleSeed(Nic::Get()) : std::nullopt;
  const auto qp = std::make_shared<QueuePair>(*this, context, std::move(setup), driver, seed);
  command.DriverReply(qp->Describe());
  return qp;
}

Transition Card::TransitionFor(Service service, ibv_qp_state from, ibv_qp_state to) const {
  Transition transition = StandardTransition(service, from, to);
  if (service == Service::kSrd && from == IBV_QPS_RTR && to == IBV_QPS_RTS) transition.optional |= IBV_QP_RNR_RETRY;
  return transition;
}

void Card::ReplyToQuery(const nic::QueuePair& qp, uint32_t mask, ib_uverbs_query_qp_resp&) {
  constexpr uint32_t kAnswered =
      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_SQ_PSN | IBV_QP_CAP | IBV_QP_RNR_RETRY;
  if (mask & ~kAnswered)
    ReportOfCall("query-mask", qp).Number("mask", mask & ~kAnswered).Text("error", "EOPNOTSUPP").Send();
}

bool Card::RunMethod(Context& context, Command& command) {
  if (command.method() != MethodId(UVERBS_OBJECT_MR, abi::kQueryMrMethod)) return false;
  QueryInterconnects(context, command);
  return true;
}

}  // namespace wqekit::nic::efa
