// Protection domains and windows.
#include "nic/kernel/commands/commands.h"

namespace wqekit::nic {
namespace {

// Linux gives a window room for one entry, rounded up to a whole block.
constexpr uint32_t kWindowEntries = 4;

}  // namespace

void AllocatePd(Context& context, Command& command) {
  const auto pd = std::make_shared<ProtectionDomain>(context.card.domains);
  context.card.ReplyToAllocatePd(*pd, command);
  ib_uverbs_alloc_pd_resp reply{};
  reply.pd_handle = context.Add(pd);
  command.CoreReply(reply);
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

std::shared_ptr<Key> GetKey(const Context& context, uint64_t handle, Key::Kind kind) {
  std::shared_ptr<Key> key = context.Get<Key>(handle);
  Require(key->kind == kind);
  return key;
}

void DestroyKey(Context& context, uint64_t handle, Key::Kind kind) {
  GetKey(context, handle, kind);
  context.Destroy<Key>(handle);
}

}  // namespace wqekit::nic
