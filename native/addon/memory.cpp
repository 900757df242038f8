#include "addon/memory.h"

#include <infiniband/mlx5dv.h>

namespace wqekit::addon {

int ProtectionDomain::release() {
  if (!imported_) return ibv_dealloc_pd(verbs);
  ibv_unimport_pd(verbs);
  return 0;
}

void MemoryRegion::holdHostMemory(std::shared_ptr<Reference> buffer) {
  forgetHostKey();
  buffer_ = std::move(buffer);
  hostKey_ = verbs->lkey;
  context.hostRegions[hostKey_] = this;
}

void MemoryRegion::forgetHostKey() {
  if (buffer_) context.hostRegions.erase(hostKey_);
}

int MemoryRegion::release() {
  if (imported_) {
    ibv_unimport_mr(verbs);
    return 0;
  }
  const int result = ibv_dereg_mr(verbs);
  if (result == 0) forgetHostKey();
  return result;
}

// The key outlives us, so the memory must too.
void MemoryRegion::abandon() {
  forgetHostKey();
  if (buffer_) static_cast<void>(new std::shared_ptr<Reference>(buffer_));
}

MemoryRegion& requireHostMemory(const Context& context, const ibv_sge& buffer, const char* reason) {
  const auto found = context.hostRegions.find(buffer.lkey);
  if (found != context.hostRegions.end()) {
    const ibv_mr& mr = *found->second->verbs;
    const uint64_t offset = buffer.addr - reinterpret_cast<uintptr_t>(mr.addr);
    if (offset <= mr.length && buffer.length <= mr.length - offset) return *found->second;
  }
  throw UsageError{std::string("each buffer must lie inside a region of host memory registered on this device, as ") +
                   reason};
}

namespace {

Value describeRegion(Value result, const ibv_mr& mr) {
  return result.set("lkey", mr.lkey)
      .set("rkey", mr.rkey)
      .set("length", static_cast<double>(mr.length))
      .setBigint("address", reinterpret_cast<uintptr_t>(mr.addr))
      .set("kernelHandle", mr.handle);
}

Value adoptPd(const Call& call, Context& context, ibv_pd* pd, bool imported) {
  return call.adopt(std::make_unique<ProtectionDomain>(context, pd, imported), {&context})
      .set("kernelHandle", pd->handle);
}

Value allocPd(const Call& call) {
  Context& context = call.resource<Context>(0);
  return adoptPd(call, context, checkCreated("ibv_alloc_pd", ibv_alloc_pd(context.verbs)), false);
}

Value importPd(const Call& call) {
  Context& context = call.resource<Context>(0);
  return adoptPd(call, context, checkCreated("ibv_import_pd", ibv_import_pd(context.verbs, call[1].u32())), true);
}

Bytes registrableBytes(const Call& call, Value view) {
  const Bytes bytes = view.sharedBytes();
  if (call.sandbox().overlaps(bytes)) throw UsageError{"the sandbox's memory cannot be registered"};
  return bytes;
}

Value registerMr(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  const Bytes bytes = registrableBytes(call, call[1]);
  auto buffer = std::make_shared<Reference>(call[1]);
  ibv_mr* mr = checkCreated("ibv_reg_mr", ibv_reg_mr(pd.verbs, bytes.data, bytes.length, call[2].u32()));
  auto region = std::make_unique<MemoryRegion>(pd.context, mr);
  region->holdHostMemory(std::move(buffer));
  return adoptRegion(call, std::move(region), {&pd});
}

// Takes {bytes?, access?, pd?}. What is left out stays as it is.
Value reregisterMr(const Call& call) {
  MemoryRegion& region = call.resource<MemoryRegion>(0);
  const Value view = call[1]["bytes"];
  const Value access = call[1]["access"];
  auto* pd = call.optionalResource<ProtectionDomain>(call[1]["pd"]);
  region.requireSameDevice(pd);
  if (!region.hostMemory()) throw UsageError{"only a region over host memory can be registered again"};

  const Bytes bytes = view.isUndefined() ? Bytes{} : registrableBytes(call, view);
  auto buffer = view.isUndefined() ? region.hostMemory() : std::make_shared<Reference>(view);
  const int changes = (view.isUndefined() ? 0 : IBV_REREG_MR_CHANGE_TRANSLATION) |
                      (access.isUndefined() ? 0 : IBV_REREG_MR_CHANGE_ACCESS) |
                      (pd == nullptr ? 0 : IBV_REREG_MR_CHANGE_PD);
  if (ibv_rereg_mr(region.verbs, changes, pd ? pd->verbs : nullptr, bytes.data, bytes.length, access.u32Or(0)) != 0) {
    throw VerbError{"ibv_rereg_mr", errno != 0 ? errno : EINVAL};
  }
  region.holdHostMemory(std::move(buffer));
  if (pd != nullptr) call.registry().reparent(region, *pd);
  return describeRegion(call.object(), *region.verbs);
}

// Takes {offset, length, write}, and returns once the pages are there.
Value prefetchMr(const Call& call) {
  const ibv_mr& mr = *call.resource<MemoryRegion>(0).verbs;
  const auto offset = static_cast<uint64_t>(call[1]["offset"].u32());
  ibv_sge range{reinterpret_cast<uintptr_t>(mr.addr) + offset, call[1]["length"].u32(), mr.lkey};
  const auto advice = call[1]["write"].flag() ? IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE : IBV_ADVISE_MR_ADVICE_PREFETCH;
  checkResult("ibv_advise_mr", ibv_advise_mr(mr.pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &range, 1));
  return {};
}

// The key is the card's own, and outlives the struct that tells it.
Value nullKey(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  pd.context.requireMlx5("ibv_alloc_null_mr");
  ibv_mr* mr = checkCreated("ibv_alloc_null_mr", ibv_alloc_null_mr(pd.verbs));
  const uint32_t key = mr->lkey;
  ibv_dereg_mr(mr);
  return call.number(key);
}

Value importMr(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  ibv_mr* mr = checkCreated("ibv_import_mr", ibv_import_mr(pd.verbs, call[1].u32()));
  return adoptRegion(call, std::make_unique<MemoryRegion>(pd.context, mr, true), {&pd});
}

Value allocWindow(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  ibv_mw* mw = checkCreated("ibv_alloc_mw", ibv_alloc_mw(pd.verbs, call[1].u32() == 1 ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2));
  return call.adopt(std::make_unique<MemoryWindow>(mw), {&pd}).set("rkey", mw->rkey);
}

Value createIndirectKey(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  pd.context.requireMlx5("mlx5dv_create_mkey");
  mlx5dv_mkey_init_attr attributes{};
  attributes.pd = pd.verbs;
  attributes.create_flags = MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT;
  attributes.max_entries = static_cast<uint16_t>(call[1].u32());
  mlx5dv_mkey* mkey = checkCreated("mlx5dv_create_mkey", mlx5dv_create_mkey(&attributes));
  return call.adopt(std::make_unique<IndirectKey>(mkey), {&pd})
      .set("lkey", mkey->lkey)
      .set("rkey", mkey->rkey)
      .set("maxEntries", attributes.max_entries);
}

const Exports exported{
    {"allocPd", allocPd},           {"importPd", importPd},       {"registerMr", registerMr},
    {"reregisterMr", reregisterMr}, {"prefetchMr", prefetchMr},   {"nullKey", nullKey},
    {"importMr", importMr},         {"allocWindow", allocWindow}, {"createIndirectKey", createIndirectKey},
};

}  // namespace

Value adoptRegion(const Call& call, std::unique_ptr<MemoryRegion> region, std::initializer_list<Resource*> parents) {
  const ibv_mr& mr = *region->verbs;
  return describeRegion(call.adopt(std::move(region), parents), mr);
}

}  // namespace wqekit::addon
