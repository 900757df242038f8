#include "addon/address_handle.h"

#include <infiniband/mlx5dv.h>

#include <cstring>

#include "addon/memory.h"

namespace wqekit::addon {

ibv_ah_attr readPath(Value path) {
  ibv_ah_attr attributes{};
  attributes.port_num = path["port"].u32();
  attributes.dlid = path["lid"].u32();
  attributes.sl = path["serviceLevel"].u32();
  if (path["gid"].isUndefined()) return attributes;

  const Bytes gid = path["gid"].bytes();
  if (gid.length != sizeof attributes.grh.dgid.raw) throw UsageError{"a GID has 16 bytes"};
  attributes.is_global = 1;
  std::memcpy(attributes.grh.dgid.raw, gid.data, gid.length);
  attributes.grh.sgid_index = path["gidIndex"].u32();
  attributes.grh.hop_limit = path["hopLimit"].u32();
  attributes.grh.traffic_class = path["trafficClass"].u32();
  attributes.grh.flow_label = path["flowLabel"].u32();
  return attributes;
}

Value describePath(const Call& call, const ibv_ah_attr& path) {
  Value result = call.object()
                     .set("port", path.port_num)
                     .set("lid", path.dlid)
                     .set("serviceLevel", path.sl)
                     .set("gidIndex", path.grh.sgid_index)
                     .set("hopLimit", path.grh.hop_limit)
                     .set("trafficClass", path.grh.traffic_class)
                     .set("flowLabel", path.grh.flow_label);
  if (path.is_global) result.setBytes("gid", path.grh.dgid.raw, sizeof path.grh.dgid.raw);
  return result;
}

namespace {

// On mlx5 the result holds the address vector, which raw UD and DC WQEs must carry themselves.
Value createAh(const Call& call) {
  ProtectionDomain& pd = call.resource<ProtectionDomain>(0);
  ibv_ah_attr attributes = readPath(call[1]);
  ibv_ah* ah = checkCreated("ibv_create_ah", ibv_create_ah(pd.verbs, &attributes));
  Value result = call.adopt(std::make_unique<AddressHandle>(ah), {&pd});
  if (!pd.context.isMlx5) return result;

  const mlx5dv_ah details = mlx5Details(&mlx5dv_obj::ah, MLX5DV_OBJ_AH, ah);
  return result.setBytes("vector", details.av, sizeof *details.av);
}

const Exports exported{{"createAh", createAh}};

}  // namespace
}  // namespace wqekit::addon
