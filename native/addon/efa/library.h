// libefa, found at run time, so that one binary serves every release of rdma-core and machines that have no libefa.
#pragma once

#include <infiniband/efadv.h>

#include <cstdint>
#include <string>

#include "addon/errors.h"

namespace wqekit::addon::efa {

// struct efadv_mr_attr, which older headers lack.
struct RegionAttributes {
  uint64_t compMask;
  uint16_t validity;  // a bit for each id
  uint16_t interconnectIds[3];
};

// Null when libefa is missing or too old.
void* findSymbol(const char* name, const char* version);

// The file that was loaded, whose name ends in the release of rdma-core. Empty if there is none.
std::string libraryPath();

template <typename Function>
struct Symbol {
  const char* name;
  const char* version;

  // ENOSYS tells TypeScript to name the release that brings the function.
  template <typename... Arguments>
  auto operator()(Arguments... arguments) const {
    void* found = findSymbol(name, version);
    if (found == nullptr) throw VerbError{name, ENOSYS};
    return reinterpret_cast<Function*>(found)(arguments...);
  }
};

constexpr Symbol<decltype(efadv_create_driver_qp)> kCreateDriverQp{"efadv_create_driver_qp", "EFA_1.0"};
constexpr Symbol<decltype(efadv_create_qp_ex)> kCreateQpEx{"efadv_create_qp_ex", "EFA_1.1"};
constexpr Symbol<decltype(efadv_query_device)> kQueryDevice{"efadv_query_device", "EFA_1.1"};
constexpr Symbol<decltype(efadv_query_ah)> kQueryAh{"efadv_query_ah", "EFA_1.1"};
constexpr Symbol<decltype(efadv_create_cq)> kCreateCq{"efadv_create_cq", "EFA_1.2"};
constexpr Symbol<decltype(efadv_cq_from_ibv_cq_ex)> kCqFromCqEx{"efadv_cq_from_ibv_cq_ex", "EFA_1.2"};
constexpr Symbol<int(ibv_mr*, RegionAttributes*, uint32_t)> kQueryMr{"efadv_query_mr", "EFA_1.3"};

}  // namespace wqekit::addon::efa
