// Protection domains, memory regions and windows.
#include "nic/kernel/commands/commands.h"

namespace wqekit::nic {
namespace {

constexpr uint32_t kKnownAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                                  IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED |
                                  IBV_ACCESS_HUGETLB | IB_UVERBS_ACCESS_OPTIONAL_RANGE;
constexpr uint32_t kPinsForWriting = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;
// Linux gives a window room for one entry, rounded up to a whole block.
constexpr uint32_t kWindowEntries = 4;

uint32_t CheckedAccess(const Context& context, uint64_t access) {
  Require(!(access & IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
  Require((access & ~uint64_t{kKnownAccess}) == 0);
  Require((access & IBV_ACCESS_LOCAL_WRITE) || !(access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)));
  context.card.CheckAccess(static_cast<uint32_t>(access));
  return static_cast<uint32_t>(access) | kAccessLocalRead;
}

void CheckHostRange(uint64_t address, uint64_t length, uint64_t device_address) {
  Require(length != 0 && address + length > address && device_address + length > device_address);
  Require((address ^ device_address) % static_cast<uint64_t>(getpagesize()) == 0);
  Require(IsMapped(address, length), EFAULT);
}

std::shared_ptr<Key> GetKey(const Context& context, uint64_t handle, Key::Kind kind) {
  std::shared_ptr<Key> key = context.Get<Key>(handle);
  Require(key->kind == kind);
  return key;
}

std::shared_ptr<Key> MakeRegion(Context& context, uint64_t pd_handle, uint32_t access, Span memory) {
  auto key = std::make_shared<Key>(context.card, Key::Kind::kRegion, context.Get<ProtectionDomain>(pd_handle));
  key->is_free = false;
  key->access = access;
  key->host = memory.data;
  key->length = memory.size;
  return key;
}

}  // namespace

void AllocatePd(Context& context, Command& command) {
  const auto pd = std::make_shared<ProtectionDomain>(context.card.domains);
  context.card.ReplyToAllocatePd(*pd, command);
  ib_uverbs_alloc_pd_resp reply{};
  reply.pd_handle = context.Add(pd);
  command.CoreReply(reply);
}

void RegisterMr(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_reg_mr>();
  const uint32_t access = CheckedAccess(context, request.access_flags);
  CheckHostRange(request.start, request.length, request.hca_va);
  context.card.quirks.RequireLockedMemory();
  const std::shared_ptr<Key> key =
      MakeRegion(context, request.pd_handle, access, {HostPointer(request.start), request.length});
  key->start = access & IBV_ACCESS_ZERO_BASED ? 0 : request.hca_va;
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
  Require((access & IBV_ACCESS_ZERO_BASED) && offset <= memory.size && length <= memory.size - offset);
  const std::shared_ptr<Key> key =
      MakeRegion(context, command.Number(UVERBS_ATTR_REG_DM_MR_PD_HANDLE), access, {memory.data + offset, length});
  key->backing = block;
  key->Publish();
  command.WriteHandle(UVERBS_ATTR_REG_DM_MR_HANDLE, context.Add(key));
  command.Write(UVERBS_ATTR_REG_DM_MR_RESP_LKEY, key->value);
  command.Write(UVERBS_ATTR_REG_DM_MR_RESP_RKEY, key->value);
}

void ReregisterMr(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_rereg_mr>();
  const std::shared_ptr<Key> key = GetKey(context, request.mr_handle, Key::Kind::kRegion);
  Require(request.flags != 0 && (request.flags & ~uint32_t{IBV_REREG_MR_FLAGS_SUPPORTED}) == 0 && !key->backing);
  const bool moves = request.flags & IBV_REREG_MR_CHANGE_TRANSLATION;
  if (moves) CheckHostRange(request.start, request.length, request.hca_va);
  const uint32_t access =
      request.flags & IBV_REREG_MR_CHANGE_ACCESS ? CheckedAccess(context, request.access_flags) : key->access;
  const bool adds_writing = (access & kPinsForWriting) && !(key->access & kPinsForWriting);
  Require(moves || !adds_writing || !context.card.quirks.read_only_pins, EACCES);
  // The last step that can be refused, so a refusal changes nothing.
  if (request.flags & IBV_REREG_MR_CHANGE_PD) key->pd = context.Get<ProtectionDomain>(request.pd_handle);
  key->access = access;
  if (moves) {
    key->host = HostPointer(request.start);
    key->start = access & IBV_ACCESS_ZERO_BASED ? 0 : request.hca_va;
    key->length = request.length;
  }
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

void AllocateMw(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_alloc_mw>();
  Require(request.mw_type == IBV_MW_TYPE_1 || request.mw_type == IBV_MW_TYPE_2);
  const auto key =
      std::make_shared<Key>(context.card, Key::Kind::kWindow, context.Get<ProtectionDomain>(request.pd_handle));
  key->max_entries = kWindowEntries;
  key->allows_remote_invalidate = request.mw_type == IBV_MW_TYPE_2;
  key->Publish();
  ib_uverbs_alloc_mw_resp reply{};
  reply.mw_handle = context.Add(key);
  reply.rkey = key->value;
  command.CoreReply(reply);
}

void DestroyKey(Context& context, uint64_t handle, Key::Kind kind) {
  GetKey(context, handle, kind);
  context.Destroy<Key>(handle);
}

}  // namespace wqekit::nic
