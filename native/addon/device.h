#pragma once

#include <infiniband/mlx5dv.h>

#include <type_traits>

#include "addon/watcher.h"

namespace wqekit::addon {

class MemoryRegion;

// An open device.
class Context : public Resource {
 public:
  static constexpr ResourceKind kKind{"device", "ibv_close_device"};

  explicit Context(ibv_context* opened);

  void requireMlx5(const char* verb) const {
    if (!isMlx5) throw VerbError{verb, EOPNOTSUPP};
  }

  ibv_context* const verbs;
  const bool isMlx5;
  Watcher eventWatcher;
  // The regions over this thread's JavaScript memory, by lkey.
  std::map<uint32_t, MemoryRegion*> hostRegions;

 protected:
  int release() override;
};

// What libmlx5 says of one of its objects. `slot` is the member of `mlx5dv_obj` that goes with `type`.
template <typename Slot>
auto mlx5Details(Slot mlx5dv_obj::*slot, mlx5dv_obj_type type, decltype(Slot::in) object) {
  std::remove_pointer_t<decltype(Slot::out)> details{};
  mlx5dv_obj query{};
  query.*slot = {object, &details};
  checkResult("mlx5dv_init_obj", mlx5dv_init_obj(&query, type));
  return details;
}

}  // namespace wqekit::addon
