#pragma once

#include "addon/device.h"

namespace wqekit::addon {

struct AddressHandle : PlainResource<ibv_ah> {
  static constexpr ResourceKind kKind{"address handle", "ibv_destroy_ah"};
  explicit AddressHandle(ibv_ah* ah) : PlainResource(kKind, ah, ibv_destroy_ah) {}
};

// A path as src/verbs/path.ts writes it, and back.
ibv_ah_attr readPath(Value path);
Value describePath(const Call& call, const ibv_ah_attr& path);

}  // namespace wqekit::addon
