// Memory regions: registering, registering again, and prefetching.
#include <algorithm>
#include <vector>

#include "nic/kernel/commands/commands.h"
#include "nic/kernel/leniency.h"

namespace wqekit::nic {
namespace {

constexpr uint32_t kKnownAccess = kWritingRights | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED |
                                  IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB | IB_UVERBS_ACCESS_OPTIONAL_RANGE;
// What mlx5 can change in a key that it keeps.
constexpr uint32_t kChangeableAccess = kWritingRights | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING;
// mlx5 takes keys from caches, with room for a power of two of pages from this many up.
constexpr uint64_t kLeastPageRoom = 4;

struct HostRange {
  uint64_t address;
  uint64_t length;
  uint64_t device_address;
};

uint64_t PageBytes() { return static_cast<uint64_t>(getpagesize()); }

uint64_t PagesOf(const HostRange& range) {
  return (range.address + range.length - 1) / PageBytes() - range.address / PageBytes() + 1;
}

bool PinsForWriting(uint32_t access) { return access & (kWritingRights | IBV_ACCESS_MW_BIND); }

uint32_t CheckedAccess(const Context& context, uint64_t access) {
  Require((access & ~uint64_t{kKnownAccess}) == 0);
  Require((access & IBV_ACCESS_LOCAL_WRITE) || !(access & kWritingRights));
  context.card.CheckAccess(static_cast<uint32_t>(access));
  return static_cast<uint32_t>(access) | kAccessLocalRead;
}

// Memory that is paged on demand need not be there yet. An implicit region is simply one over every address.
void CheckHostRange(const HostRange& range, uint32_t access) {
  const auto [address, length, device_address] = range;
  Require(address + length > address && device_address + length > device_address);
  Require((address ^ device_address) % PageBytes() == 0);
  Require((access & IBV_ACCESS_ON_DEMAND) || IsMapped(address, length), EFAULT);
}

// Call it once the key has its rights.
void Cover(Key& key, const HostRange& range) {
  key.host = HostPointer(range.address);
  key.start = range.device_address;
  key.length = range.length;
  key.is_pinned_for_writing = PinsForWriting(key.access);
  const bool pins = !(key.access & IBV_ACCESS_ON_DEMAND);
  key.SetPinnedBytes(pins ? PagesOf(range) * PageBytes() : 0);
  key.page_room = std::max(key.page_room, kLeastPageRoom);
  while (key.page_room < PagesOf(range)) key.page_room *= 2;
  if (pins) NotePinning(key.adapter);
}

std::shared_ptr<Key> MakeRegion(Context& context, uint64_t pd_handle, uint32_t access) {
  auto key = std::make_shared<Key>(context.card, Key::Kind::kRegion, context.Get<ProtectionDomain>(pd_handle));
  key->is_free = false;
  key->access = access;
  return key;
}

}  // namespace

void RegisterMr(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_reg_mr>();
  const uint32_t access = CheckedAccess(context, request.access_flags);
  const HostRange range{request.start, request.length, request.hca_va};
  CheckHostRange(range, access);
  if (!(access & IBV_ACCESS_ON_DEMAND)) context.card.quirks.RequireLockedMemory();
  const std::shared_ptr<Key> key = MakeRegion(context, request.pd_handle, access);
  Cover(*key, range);
  key->Publish();
  ib_uverbs_reg_mr_resp reply{};
  reply.mr_handle = context.Add(key);
  reply.lkey = reply.rkey = key->value;
  command.CoreReply(reply);
}

void RegisterDmMr(Context& context, Command& command) {
  const auto block = context.Get<DeviceMemory>(command.Number(UVERBS_ATTR_REG_DM_MR_DM_HANDLE));
  const uint64_t offset = command.Number(UVERBS_ATTR_REG_DM_MR_OFFSET);
  const uint64_t length = command.Number(UVERBS_ATTR_REG_DM_MR_LENGTH);
  const uint32_t access = CheckedAccess(context, command.Number(UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS));
  const Span memory = block->memory();
  Require((access & IBV_ACCESS_ZERO_BASED) && !(access & IBV_ACCESS_ON_DEMAND));
  Require(offset <= memory.size && length <= memory.size - offset);
  const std::shared_ptr<Key> key = MakeRegion(context, command.Number(UVERBS_ATTR_REG_DM_MR_PD_HANDLE), access);
  key->host = memory.data + offset;
  key->length = length;
  key->backing = block;
  key->Publish();
  if (access & IBV_ACCESS_RELAXED_ORDERING) ReportOfCall("relaxed-device-memory", context.card).Send();
  command.WriteHandle(UVERBS_ATTR_REG_DM_MR_HANDLE, context.Add(key));
  command.Write(UVERBS_ATTR_REG_DM_MR_RESP_LKEY, key->value);
  command.Write(UVERBS_ATTR_REG_DM_MR_RESP_RKEY, key->value);
}

void ReregisterMr(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_rereg_mr>();
  const std::shared_ptr<Key> key = GetKey(context, request.mr_handle, Key::Kind::kRegion);
  Require(request.flags != 0 && (request.flags & ~uint32_t{IBV_REREG_MR_FLAGS_SUPPORTED}) == 0 && !key->backing);
  const uint32_t access =
      request.flags & IBV_REREG_MR_CHANGE_ACCESS ? CheckedAccess(context, request.access_flags) : key->access;
  const std::shared_ptr<ProtectionDomain> pd =
      request.flags & IBV_REREG_MR_CHANGE_PD ? context.Get<ProtectionDomain>(request.pd_handle) : Share(*key->pd);
  const bool moves = request.flags & IBV_REREG_MR_CHANGE_TRANSLATION;
  const HostRange range{request.start, request.length, request.hca_va};
  if (moves) CheckHostRange(range, access);
  const bool was_on_demand = key->access & IBV_ACCESS_ON_DEMAND;
  const bool changes_in_place = ((access ^ key->access) & ~kChangeableAccess) == 0;
  Require(moves || changes_in_place || !was_on_demand, EOPNOTSUPP);
  const bool gains_writing = !moves && PinsForWriting(access) && !key->is_pinned_for_writing;
  Require(!gains_writing || !(was_on_demand || context.card.quirks.read_only_pins), EACCES);

  // The last step that can be refused, so a refusal changes nothing.
  if (!changes_in_place || (moves && (was_on_demand || PagesOf(range) > key->page_room))) key->TakeNewValue();
  if (gains_writing) ReportOfCall("rereg-adds-write", context.card).Key(key->value).Send();
  key->pd = pd;
  key->access = access;
  if (moves) Cover(*key, range);
  key->Publish();
  ib_uverbs_rereg_mr_resp reply{};
  reply.lkey = reply.rkey = key->value;
  command.CoreReply(reply);
}

void QueryMr(Context& context, Command& command) {
  const std::shared_ptr<Key> key = GetKey(context, command.Number(UVERBS_ATTR_QUERY_MR_HANDLE), Key::Kind::kRegion);
  command.Write(UVERBS_ATTR_QUERY_MR_RESP_LKEY, key->value);
  command.Write(UVERBS_ATTR_QUERY_MR_RESP_RKEY, key->value);
  command.Write(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, key->length);
  command.Write(UVERBS_ATTR_QUERY_MR_RESP_IOVA, key->start);
}

// The error numbers are those of mlx5's get_prefetchable_mr and pagefault_mr.
void AdviseMr(Context& context, Command& command) {
  const auto pd = context.Get<ProtectionDomain>(command.Number(UVERBS_ATTR_ADVISE_MR_PD_HANDLE));
  const uint64_t advice = command.Number(UVERBS_ATTR_ADVISE_MR_ADVICE);
  const uint64_t flags = command.Number(UVERBS_ATTR_ADVISE_MR_FLAGS);
  const size_t bytes = command.SizeOf(UVERBS_ATTR_ADVISE_MR_SGE_LIST);
  Require((flags & ~uint64_t{IBV_ADVISE_MR_FLAG_FLUSH}) == 0 && bytes != 0 && bytes % sizeof(ibv_sge) == 0);
  Require(advice <= IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, EOPNOTSUPP);
  const bool writes = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
  std::vector<ibv_sge> buffers(bytes / sizeof(ibv_sge));
  command.Read(UVERBS_ATTR_ADVISE_MR_SGE_LIST, buffers.data(), bytes);
  for (const ibv_sge& buffer : buffers) {
    const Key* key = context.card.keys.FindByIndex(buffer.lkey);
    if (key == nullptr || key->value != buffer.lkey || !(key->access & IBV_ACCESS_ON_DEMAND)) Fail(ENOENT);
    Require(key->pd.get() == pd.get() && (!writes || key->is_pinned_for_writing), EPERM);
    Spans spans;
    bool fetched =
        context.card.keys.Resolve({pd.get(), kAnyQueuePair, 0}, {buffer.lkey, buffer.addr, buffer.length}, spans);
    if (fetched && advice != IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT) {
      fetched = writes ? IsWritable(Payload(spans)) : IsReadable(Payload(spans));
    }
    // Without the flag Linux does the work later, and tells nobody how it went.
    Require(fetched || flags == 0, EFAULT);
  }
}

}  // namespace wqekit::nic
