// Protection domains, and the objects that give memory a key.
#pragma once

#include "addon/device.h"

namespace wqekit::addon {

class ProtectionDomain : public Resource {
 public:
  static constexpr ResourceKind kKind{"protection domain", "ibv_dealloc_pd"};

  ProtectionDomain(Context& owner, ibv_pd* pd, bool imported = false)
      : Resource(kKind), context(owner), verbs(pd), imported_(imported) {}

  Context& context;
  ibv_pd* const verbs;

 protected:
  int release() override;

 private:
  const bool imported_;
};

class MemoryRegion : public Resource {
 public:
  static constexpr ResourceKind kKind{"memory region", "ibv_dereg_mr"};

  MemoryRegion(Context& owner, ibv_mr* mr, bool imported = false)
      : Resource(kKind), context(owner), verbs(mr), imported_(imported) {}

  // Keeps `buffer` alive for as long as the device can reach it.
  void holdHostMemory(std::shared_ptr<Reference> buffer);
  const std::shared_ptr<Reference>& hostMemory() const { return buffer_; }

  Context& context;
  ibv_mr* const verbs;

 protected:
  int release() override;
  void abandon() override;

 private:
  void forgetHostKey();

  const bool imported_;
  std::shared_ptr<Reference> buffer_;
  uint32_t hostKey_ = 0;
};

struct MemoryWindow : PlainResource<ibv_mw> {
  static constexpr ResourceKind kKind{"memory window", "ibv_dealloc_mw"};
  explicit MemoryWindow(ibv_mw* mw) : PlainResource(kKind, mw, ibv_dealloc_mw) {}
};

struct IndirectKey : PlainResource<mlx5dv_mkey> {
  static constexpr ResourceKind kKind{"indirect key", "mlx5dv_destroy_mkey"};
  explicit IndirectKey(mlx5dv_mkey* mkey) : PlainResource(kKind, mkey, mlx5dv_destroy_mkey) {}
};

// In places libmlx5 itself copies to or from a buffer, with no look at its key. This gives the region of JavaScript
// memory that holds `buffer`, and throws with `reason` if there is none.
MemoryRegion& requireHostMemory(const Context& context, const ibv_sge& buffer, const char* reason);

// Registers a region and returns its handle, keys and length.
Value adoptRegion(const Call& call, std::unique_ptr<MemoryRegion> region, std::initializer_list<Resource*> parents);

}  // namespace wqekit::addon
