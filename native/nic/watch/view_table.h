#pragma once

#include <unordered_map>

#include "nic/core/resource.h"

namespace wqekit::nic::watch {

// What the watcher knows of each resource of one kind. It never keeps a resource alive.
template <typename View>
class ViewTable {
 public:
  // The view lasts as long as the resource.
  template <typename... Arguments>
  View& Of(const Resource& resource, Arguments&&... arguments) {
    Slot& slot = slots_[&resource];
    if (slot.resource.expired()) slot = {resource.weak_from_this(), std::make_unique<View>(arguments...)};
    return *slot.view;
  }

  View* Find(const Resource& resource) const {
    const auto found = slots_.find(&resource);
    return found == slots_.end() || found->second.resource.expired() ? nullptr : found->second.view.get();
  }

  // Drops the views of resources that have gone, and visits the others.
  template <typename Visit>
  void Sweep(Visit visit) {
    for (auto at = slots_.begin(); at != slots_.end();) {
      if (at->second.resource.expired()) {
        at = slots_.erase(at);
      } else {
        visit(*at++->second.view);
      }
    }
  }

 private:
  struct Slot {
    std::weak_ptr<const Resource> resource;
    std::unique_ptr<View> view;
  };

  std::unordered_map<const Resource*, Slot> slots_;
};

}  // namespace wqekit::nic::watch
