#pragma once

#include <infiniband/verbs.h>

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

}  // namespace wqekit::addon
