// A parent domain whose allocator puts rings and doorbell records in the sandbox's memory.
#include "addon/direct/barriers.h"
#include "addon/memory.h"

namespace wqekit::addon {
namespace {

// TypeScript owns the sandbox's heap, so it is asked for each block, and it frees them once the queue has closed.
class RingAllocator {
 public:
  RingAllocator(Value allocate, SandboxMemory& sandbox) : allocate_(allocate), sandbox_(sandbox) {}

  // Called by libmlx5, through which no exception may pass.
  static void* allocate(ibv_pd*, void* allocator, size_t size, size_t alignment, uint64_t) noexcept {
    try {
      if (void* block = static_cast<RingAllocator*>(allocator)->ask(size, alignment)) return block;
    } catch (...) {
    }
    errno = ENOMEM;
    return nullptr;
  }

  static void release(ibv_pd*, void*, void*, uint64_t) noexcept {}

 private:
  void* ask(size_t size, size_t alignment) {
    const Value function = allocate_.value();
    const uint32_t offset = function({Value::of(function.env(), size), Value::of(function.env(), alignment)}).u32();
    return offset == 0 ? nullptr : sandbox_.at(offset, size);
  }

  Reference allocate_;
  SandboxMemory& sandbox_;
};

class RingDomain : public ProtectionDomain {
 public:
  RingDomain(Context& owner, ibv_pd* parent, std::unique_ptr<RingAllocator> allocator)
      : ProtectionDomain(owner, parent), allocator_(std::move(allocator)) {}

 private:
  std::unique_ptr<RingAllocator> allocator_;
};

Value createRingDomain(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  pd.context.requireMlx5("mlx5dv_init_obj");
  if (!kHasDeviceBarriers) throw UsageError{"direct queues need an x86-64 or Arm64 processor"};
  auto allocator = std::make_unique<RingAllocator>(call[1], call.sandbox());

  ibv_parent_domain_init_attr attributes{};
  attributes.pd = pd.verbs;
  attributes.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT;
  attributes.alloc = RingAllocator::allocate;
  attributes.free = RingAllocator::release;
  attributes.pd_context = allocator.get();
  ibv_pd* parent = checkCreated("ibv_alloc_parent_domain", ibv_alloc_parent_domain(pd.context.verbs, &attributes));
  return call.adopt(std::make_unique<RingDomain>(pd.context, parent, std::move(allocator)), {&pd});
}

const Exports exported{{"createRingDomain", createRingDomain}};

}  // namespace
}  // namespace wqekit::addon
