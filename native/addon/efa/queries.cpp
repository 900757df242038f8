// What libefa says of a device, an address handle and a memory region.
#include "addon/address_handle.h"
#include "addon/efa/library.h"
#include "addon/memory.h"

namespace wqekit::addon::efa {
namespace {

Value efaLibraryPath(const Call& call) { return call.text(libraryPath().c_str()); }

Value efaQueryDevice(const Call& call) {
  efadv_device_attr attributes{};
  checkResult(kQueryDevice.name, kQueryDevice(call.resource<Context>(0).verbs, &attributes, sizeof attributes));
  return call.object()
      .set("maxSendWr", attributes.max_sq_wr)
      .set("maxRecvWr", attributes.max_rq_wr)
      .set("maxSendSge", attributes.max_sq_sge)
      .set("maxRecvSge", attributes.max_rq_sge)
      .set("maxInline", attributes.inline_buf_size)
      .set("maxRdmaSize", attributes.max_rdma_size)
      .set("capabilityFlags", attributes.device_caps);
}

Value efaQueryAh(const Call& call) {
  efadv_ah_attr attributes{};
  checkResult(kQueryAh.name, kQueryAh(call.resource<AddressHandle>(0).verbs, &attributes, sizeof attributes));
  return call.object().set("number", attributes.ahn);
}

Value efaQueryMr(const Call& call) {
  RegionAttributes attributes{};
  checkResult(kQueryMr.name, kQueryMr(call.resource<MemoryRegion>(0).verbs, &attributes, sizeof attributes));
  Value result = call.object();
  unsigned index = 0;
  for (const char* name : {"recvInterconnectId", "rdmaReadInterconnectId", "rdmaRecvInterconnectId"}) {
    if (attributes.validity >> index & 1) result.set(name, attributes.interconnectIds[index]);
    index++;
  }
  return result;
}

const Exports exported{
    {"efaLibraryPath", efaLibraryPath},
    {"efaQueryDevice", efaQueryDevice},
    {"efaQueryAh", efaQueryAh},
    {"efaQueryMr", efaQueryMr},
};

}  // namespace
}  // namespace wqekit::addon::efa
