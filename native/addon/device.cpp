#include "addon/device.h"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <unistd.h>

namespace wqekit::addon {

Context::Context(ibv_context* opened) : Resource(kKind), verbs(opened), isMlx5(mlx5dv_is_supported(opened->device)) {
  makeNonBlocking(verbs->async_fd);
}

int Context::release() {
  eventWatcher.stop();
  return ibv_close_device(verbs);
}

namespace {

class DeviceList {
 public:
  DeviceList() : devices_(ibv_get_device_list(&count_)) {
    if (devices_ != nullptr) return;
    // ENOSYS is a kernel with no RDMA support, which simply has no devices.
    if (errno != ENOSYS) throw VerbError{"ibv_get_device_list", errno};
    count_ = 0;
  }
  ~DeviceList() {
    if (devices_ != nullptr) ibv_free_device_list(devices_);
  }
  DeviceList(const DeviceList&) = delete;
  DeviceList& operator=(const DeviceList&) = delete;

  ibv_device** begin() const { return devices_; }
  ibv_device** end() const { return devices_ + count_; }

 private:
  int count_ = 0;
  ibv_device** devices_;
};

Value listDevices(const Call& call) {
  Value names = call.array();
  for (ibv_device* device : DeviceList()) names.push(call.text(ibv_get_device_name(device)));
  return names;
}

// Registered pages are then withheld from children.
Value isForkSafe(const Call& call) { return call.boolean(ibv_is_fork_initialized() == IBV_FORK_ENABLED); }

Value adoptContext(const Call& call, ibv_context* opened) {
  auto context = std::make_unique<Context>(opened);
  const bool isMlx5 = context->isMlx5;
  return call.adopt(std::move(context), {})
      .setText("name", ibv_get_device_name(opened->device))
      .set("isMlx5", call.boolean(isMlx5))
      .set("descriptor", opened->cmd_fd);
}

Value openDevice(const Call& call) {
  const std::string name = call[0].string();
  for (ibv_device* device : DeviceList()) {
    if (name != ibv_get_device_name(device)) continue;
    errno = 0;
    return adoptContext(call, checkCreated("ibv_open_device", ibv_open_device(device)));
  }
  return {};
}

// The imported context owns the descriptor that it is given, so it gets a duplicate.
Value importDevice(const Call& call) {
  const int duplicate = fcntl(static_cast<int>(call[0].u32()), F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) throw VerbError{"ibv_import_device", errno};
  ibv_context* imported = ibv_import_device(duplicate);
  if (imported == nullptr) {
    const int error = errno != 0 ? errno : EINVAL;
    close(duplicate);
    throw VerbError{"ibv_import_device", error};
  }
  return adoptContext(call, imported);
}

// A card or a library too old to answer has none of these capabilities.
mlx5dv_context queryMlx5(const Context& context) {
  mlx5dv_context attributes{};
  attributes.comp_mask = MLX5DV_CONTEXT_MASK_WR_MEMCPY_LENGTH;
  if (!context.isMlx5 || mlx5dv_query_device(context.verbs, &attributes) != 0) return {};
  return attributes;
}

// Firmware's dma_mmo_qp, which libmlx5 acts on but does not report. The layouts are those of its mlx5_ifc.h.
bool enablesMemcpyPerQueuePair(const Context& context) {
  constexpr size_t kCapabilitiesAt = 16, kCapabilityBytes = 4096, kBit = 0x748;
  // QUERY_HCA_CAP, for the current general capabilities.
  const uint8_t command[16] = {0x01, 0x00, 0, 0, 0, 0, 0x00, 0x01};
  uint8_t reply[kCapabilitiesAt + kCapabilityBytes] = {};
  if (mlx5dv_devx_general_cmd(context.verbs, command, sizeof command, reply, sizeof reply) != 0) return false;
  return reply[kCapabilitiesAt + kBit / 8] & (0x80 >> kBit % 8);
}

Value queryDevice(const Call& call) {
  const Context& context = call.resource<Context>(0);
  ibv_device_attr_ex extended{};
  checkResult("ibv_query_device_ex", ibv_query_device_ex(context.verbs, nullptr, &extended));
  const ibv_device_attr& basic = extended.orig_attr;
  const size_t maxMemcpyLength = queryMlx5(context).max_wr_memcpy_length;
  return call.object()
      .setText("firmware", basic.fw_ver)
      .setBigint("guid", be64toh(basic.node_guid))
      .set("vendorId", basic.vendor_id)
      .set("partId", basic.vendor_part_id)
      .set("portCount", basic.phys_port_cnt)
      .set("maxQp", basic.max_qp)
      .set("maxQpWr", basic.max_qp_wr)
      .set("maxSge", basic.max_sge)
      .set("maxCq", basic.max_cq)
      .set("maxCqe", basic.max_cqe)
      .set("maxMr", basic.max_mr)
      .setBigint("maxMrSize", basic.max_mr_size)
      .set("maxPd", basic.max_pd)
      .set("maxMw", basic.max_mw)
      .set("maxSrq", basic.max_srq)
      .set("maxSrqWr", basic.max_srq_wr)
      .set("maxRdAtomic", basic.max_qp_init_rd_atom)
      .set("maxDestRdAtomic", basic.max_qp_rd_atom)
      .set("maxDmSize", static_cast<double>(extended.max_dm_size))
      .set("maxTso", extended.tso_caps.max_tso)
      .set("maxMemcpyLength", static_cast<double>(maxMemcpyLength))
      .set("memcpyPerQueuePair", call.boolean(maxMemcpyLength > 0 && enablesMemcpyPerQueuePair(context)))
      .set("atomics", call.boolean(basic.atomic_cap != IBV_ATOMIC_NONE))
      .set("onDemandPaging", call.boolean(extended.odp_caps.general_caps & IBV_ODP_SUPPORT))
      .set("clockKhz", static_cast<double>(extended.hca_core_clock))
      .set("capabilityFlags", basic.device_cap_flags);
}

Value queryPort(const Call& call) {
  ibv_port_attr port{};
  checkResult("ibv_query_port", ibv_query_port(call.resource<Context>(0).verbs, call[1].u32(), &port));
  return call.object()
      .set("state", port.state)
      .set("linkLayer", port.link_layer)
      .set("lid", port.lid)
      .set("activeMtu", port.active_mtu)
      .set("maxMtu", port.max_mtu)
      .set("gidCount", port.gid_tbl_len)
      .set("maxMessageSize", port.max_msg_sz)
      .set("grhRequired", call.boolean(port.flags & IBV_QPF_GRH_REQUIRED));
}

// The GIDs in use on every port. The second argument is how many the ports' tables hold in all.
Value queryGids(const Call& call) {
  std::vector<ibv_gid_entry> entries(call[1].u32());
  const ssize_t count = ibv_query_gid_table(call.resource<Context>(0).verbs, entries.data(), entries.size(), 0);
  if (count < 0) throw VerbError{"ibv_query_gid_table", static_cast<int>(-count)};
  entries.resize(count);
  Value result = call.array();
  for (const ibv_gid_entry& entry : entries) {
    result.push(call.object()
                    .set("port", entry.port_num)
                    .set("index", entry.gid_index)
                    .set("type", entry.gid_type)
                    .setBytes("gid", entry.gid.raw, sizeof entry.gid.raw));
  }
  return result;
}

// Queues are created with their Resource as the user context.
const void* subjectOf(const ibv_async_event& event) {
  switch (event.event_type) {
    case IBV_EVENT_CQ_ERR:
      return event.element.cq->cq_context;
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED:
      return event.element.srq->srq_context;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_PATH_MIG:
    case IBV_EVENT_PATH_MIG_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
      return event.element.qp->qp_context;
    default:
      return nullptr;
  }
}

// Acknowledges at once, as destroying a queue blocks until all its events are acknowledged.
Value takeAsyncEvent(const Call& call) {
  ibv_async_event event{};
  if (ibv_get_async_event(call.resource<Context>(0).verbs, &event) != 0) {
    if (errno == EAGAIN || errno == EINTR) return {};
    throw VerbError{"ibv_get_async_event", errno};
  }
  const auto* subject = static_cast<const Resource*>(subjectOf(event));
  ibv_ack_async_event(&event);
  Value result = call.object().set("type", event.event_type);
  return subject != nullptr ? result.set("subject", subject->handle()) : result.set("port", event.element.port_num);
}

Value watchAsyncEvents(const Call& call) {
  Context& context = call.resource<Context>(0);
  context.eventWatcher.watchOnce(call, context.verbs->async_fd, context);
  return {};
}

const Exports exported{
    {"isForkSafe", isForkSafe},     {"listDevices", listDevices},       {"openDevice", openDevice},
    {"importDevice", importDevice}, {"queryDevice", queryDevice},       {"queryPort", queryPort},
    {"queryGids", queryGids},       {"takeAsyncEvent", takeAsyncEvent}, {"watchAsyncEvents", watchAsyncEvents},
};

}  // namespace
}  // namespace wqekit::addon
