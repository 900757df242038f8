#include "addon/resource.h"

#include "addon/binding.h"

namespace wqekit::addon {

Registry::~Registry() {
  for (Slot& slot : slots_) {
    if (slot.resource && slot.resource->parents_.empty()) close(slot.resource->handle_);
  }
}

uint32_t Registry::add(std::unique_ptr<Resource> resource, std::initializer_list<Resource*> parents) {
  if (freeSlots_.empty()) {
    if (slots_.size() > kSlotMask) {
      resource->release();
      throw UsageError{"a thread can hold at most " + std::to_string(slots_.size()) + " open verbs objects"};
    }
    freeSlots_.push_back(static_cast<uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  const uint32_t index = freeSlots_.back();
  freeSlots_.pop_back();

  // Generations skip zero, so that zero is never a handle.
  constexpr uint32_t kGenerations = (1u << (kHandleBits - kSlotBits)) - 1;
  Slot& slot = slots_[index];
  slot.generation = slot.generation % kGenerations + 1;
  resource->handle_ = slot.generation << kSlotBits | index;
  resource->serial_ = nextSerial_++;
  for (Resource* parent : parents) {
    if (parent == nullptr) continue;
    resource->root_ = parent->root_;
    resource->parents_.push_back(parent);
    parent->dependents_[resource->serial_] = resource.get();
  }
  slot.resource = std::move(resource);
  return slot.resource->handle_;
}

void Registry::reparent(Resource& resource, Resource& parent) {
  for (Resource* former : resource.parents_) former->dependents_.erase(resource.serial_);
  resource.parents_ = {&parent};
  parent.dependents_[resource.serial_] = &resource;
}

Registry::Closure Registry::close(uint32_t handle) {
  Closure closure;
  Resource* resource = findAny(handle);
  if (resource == nullptr || closeTree(*resource, closure)) closure.failure = {nullptr, 0};
  return closure;
}

bool Registry::closeTree(Resource& resource, Closure& closure) {
  closeDependents(resource, closure);
  // What another context still uses cannot be destroyed. The kernel frees it with the last descriptor.
  if (resource.parents_.empty()) abandonDependents(resource, closure);
  if (!resource.dependents_.empty()) return false;

  errno = 0;
  const int result = resource.release();
  if (result != 0) {
    closure.failure = {resource.kind_.destroyVerb, errorOf(result)};
    return false;
  }
  remove(resource, closure);
  return true;
}

// Newest first, and again while that makes progress: the device knows of dependencies that we do not, such as a
// window that was bound to a younger region.
void Registry::closeDependents(Resource& resource, Closure& closure) {
  size_t closedBefore;
  do {
    closedBefore = closure.closed.size();
    uint64_t below = UINT64_MAX;
    for (;;) {
      auto next = resource.dependents_.lower_bound(below);
      if (next == resource.dependents_.begin()) break;
      --next;
      below = next->first;
      closeTree(*next->second, closure);
    }
  } while (!resource.dependents_.empty() && closure.closed.size() > closedBefore);
}

void Registry::abandonDependents(Resource& resource, Closure& closure) {
  while (!resource.dependents_.empty()) {
    Resource& dependent = *resource.dependents_.rbegin()->second;
    abandonDependents(dependent, closure);
    dependent.abandon();
    remove(dependent, closure);
  }
}

void Registry::remove(Resource& resource, Closure& closure) {
  for (Resource* parent : resource.parents_) parent->dependents_.erase(resource.serial_);
  const uint32_t index = resource.handle_ & kSlotMask;
  closure.closed.push_back(resource.handle_);
  freeSlots_.push_back(index);
  slots_[index].resource.reset();
}

namespace {

// Dependents may have been closed although the resource itself was not, so a failure is returned, not thrown.
Value closeResource(const Call& call) {
  const Registry::Closure closure = call.registry().close(call[0].u32());
  Value closed = call.array();
  for (uint32_t handle : closure.closed) closed.push(call.number(handle));
  Value result = call.object().set("closed", closed);
  if (closure.failure.verb != nullptr) result.setText("verb", closure.failure.verb).set("errno", closure.failure.error);
  return result;
}

Value openCount(const Call& call) { return call.number(static_cast<double>(call.registry().openCount())); }

const Exports exported{{"close", closeResource}, {"openCount", openCount}};

}  // namespace
}  // namespace wqekit::addon
