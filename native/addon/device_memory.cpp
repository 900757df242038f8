// Memory on the card itself.
#include <infiniband/mlx5dv.h>

#include "addon/memory.h"

namespace wqekit::addon {
namespace {

class DeviceMemory : public Resource {
 public:
  static constexpr ResourceKind kKind{"device memory", "ibv_free_dm"};

  DeviceMemory(ibv_dm* dm, uint64_t bytes, bool imported)
      : Resource(kKind), verbs(dm), length(bytes), imported_(imported) {}

  // libmlx5's own check adds offset and length, which can wrap.
  void requireRange(uint64_t offset, uint64_t bytes) const {
    if (offset > length || bytes > length - offset) throw UsageError{"the range lies outside the device memory"};
  }

  ibv_dm* const verbs;
  const uint64_t length;

 protected:
  int release() override {
    if (!imported_) return ibv_free_dm(verbs);
    ibv_unimport_dm(verbs);
    return 0;
  }

 private:
  const bool imported_;
};

Value adoptDm(const Call& call, Context& context, ibv_dm* dm, uint64_t length, bool imported) {
  return call.adopt(std::make_unique<DeviceMemory>(dm, length, imported), {&context})
      .set("kernelHandle", dm->handle)
      .set("length", static_cast<double>(length));
}

Value allocDm(const Call& call) {
  Context& context = call.resource<Context>(0);
  ibv_alloc_dm_attr attributes{};
  attributes.length = call[1].u64();
  attributes.log_align_req = call[2].u32();
  ibv_dm* dm = checkCreated("ibv_alloc_dm", ibv_alloc_dm(context.verbs, &attributes));
  return adoptDm(call, context, dm, attributes.length, false);
}

// Only libmlx5 can import, and only it can say how long the imported memory is.
Value importDm(const Call& call) {
  Context& context = call.resource<Context>(0);
  context.requireMlx5("ibv_import_dm");
  ibv_dm* dm = checkCreated("ibv_import_dm", ibv_import_dm(context.verbs, call[1].u32()));
  const mlx5dv_dm details = mlx5Details(&mlx5dv_obj::dm, MLX5DV_OBJ_DM, dm);
  return adoptDm(call, context, dm, details.length, true);
}

Value writeDm(const Call& call) {
  const DeviceMemory& dm = call.resource<DeviceMemory>(0);
  const uint64_t offset = call[1].u64();
  const Bytes source = call[2].bytes();
  dm.requireRange(offset, source.length);
  checkResult("ibv_memcpy_to_dm", ibv_memcpy_to_dm(dm.verbs, offset, source.data, source.length));
  return {};
}

Value readDm(const Call& call) {
  const DeviceMemory& dm = call.resource<DeviceMemory>(0);
  const uint64_t offset = call[1].u64();
  const Bytes target = call[2].bytes();
  dm.requireRange(offset, target.length);
  checkResult("ibv_memcpy_from_dm", ibv_memcpy_from_dm(target.data, dm.verbs, offset, target.length));
  return {};
}

Value registerDm(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  DeviceMemory& dm = call.resource<DeviceMemory>(1);
  pd.requireSameDevice(&dm);
  const Value range = call[2];
  const unsigned access = range["access"].u32() | IBV_ACCESS_ZERO_BASED;
  ibv_mr* mr = ibv_reg_dm_mr(pd.verbs, dm.verbs, range["offset"].u64(), range["length"].u64(), access);
  return adoptRegion(call, std::make_unique<MemoryRegion>(pd.context, checkCreated("ibv_reg_dm_mr", mr)), {&pd, &dm});
}

const Exports exported{
    {"allocDm", allocDm}, {"importDm", importDm}, {"writeDm", writeDm}, {"readDm", readDm}, {"registerDm", registerDm},
};

}  // namespace
}  // namespace wqekit::addon
