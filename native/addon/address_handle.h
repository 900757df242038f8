#pragma once

#include "addon/device.h"

namespace wqekit::addon {

class AddressHandle : public Resource {
 public:
  static constexpr ResourceKind kKind{"address handle", "ibv_destroy_ah"};

  explicit AddressHandle(ibv_ah* ah) : Resource(kKind), verbs(ah) {}

  ibv_ah* const verbs;

 protected:
  int release() override { return ibv_destroy_ah(verbs); }
};

// A path as src/verbs/path.ts writes it, and back.
ibv_ah_attr readPath(Value path);
Value describePath(const Call& call, const ibv_ah_attr& path);

}  // namespace wqekit::addon
