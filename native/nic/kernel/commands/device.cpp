// Contexts, queries, event files and address handles.
#include <endian.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "nic/kernel/commands/commands.h"
#include "nic/kernel/leniency.h"
#include "nic/kernel/ports.h"

namespace wqekit::nic {
namespace {

const Port& PortOf(const Context& context, uint64_t number) {
  const Port* port = number <= UINT8_MAX ? context.card.FindPort(static_cast<uint32_t>(number)) : nullptr;
  if (port == nullptr) Fail(EINVAL);
  return *port;
}

ib_uverbs_gid_entry GidEntryOf(const Port& port, uint32_t index) {
  ib_uverbs_gid_entry entry{};
  std::memcpy(entry.gid, port.address.gid.data(), sizeof entry.gid);
  entry.gid_index = index;
  entry.port_num = port.number;
  entry.gid_type = IB_UVERBS_GID_TYPE_IB;
  if (port.address.network == Network::kEthernet) {
    entry.gid_type = index == kRoceV2GidIndex ? IB_UVERBS_GID_TYPE_ROCE_V2 : IB_UVERBS_GID_TYPE_ROCE_V1;
  }
  return entry;
}

void DescribeCore(Command& command, uint16_t vectors_id, uint16_t support_id) {
  command.Write(vectors_id, uint32_t{1});
  command.Write(support_id, uint64_t{IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS});
}

}  // namespace

void GetContext(Context& context, Command& command) {
  context.card.OpenContext(context, command);
  DescribeCore(command, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT);
}

void RefuseForeignImport() {
  std::fputs("wqekit: importing a context from another process is not modelled by the software NIC\n", stderr);
  Fail(EOPNOTSUPP);
}

void QueryContext(Context& context, Command& command) {
  if (context.is_inherited()) RefuseForeignImport();
  context.card.ImportContext(context, command);
  DescribeCore(command, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT);
}

void QueryDevice(Context& context, Command& command) {
  ib_uverbs_ex_query_device_resp device{};
  device.response_length = static_cast<uint32_t>(std::min(sizeof device, command.SizeOf(UVERBS_ATTR_CORE_OUT)));
  device.base.node_guid = device.base.sys_image_guid = htobe64(context.card.guid);
  device.base.phys_port_cnt = static_cast<uint8_t>(context.card.ports.size());
  device.base.max_pkeys = 1;
  context.card.DescribeDevice(device, command);
  command.CoreReply(device);
}

void QueryPort(Context& context, Command& command) {
  const Port& port = PortOf(context, command.Number(UVERBS_ATTR_QUERY_PORT_PORT_NUM));
  ib_uverbs_query_port_resp_ex reply{};
  reply.legacy_resp = DescriptionOf(context.card, port);
  command.Write(UVERBS_ATTR_QUERY_PORT_RESP, reply);
}

void QueryGidEntry(Context& context, Command& command) {
  const Port& port = PortOf(context, command.Number(UVERBS_ATTR_QUERY_GID_ENTRY_PORT));
  const uint64_t index = command.Number(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
  Require(index < DescriptionOf(context.card, port).gid_tbl_len &&
          command.NumberOr(UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, 0) == 0);
  Require(index < GidCountOf(port), ENODATA);
  command.Write(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, GidEntryOf(port, static_cast<uint32_t>(index)));
}

void QueryGidTable(Context& context, Command& command) {
  Require(command.NumberOr(UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, 0) == 0);
  Require(command.Number(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE) == sizeof(ib_uverbs_gid_entry));
  std::vector<ib_uverbs_gid_entry> entries;
  for (const Port& port : context.card.ports) {
    for (uint32_t index = 0; index < GidCountOf(port); ++index) entries.push_back(GidEntryOf(port, index));
  }
  const size_t bytes = entries.size() * sizeof(ib_uverbs_gid_entry);
  Require(command.SizeOf(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES) >= std::max(bytes, sizeof(ib_uverbs_gid_entry)));
  command.Write(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, entries.data(), bytes);
  command.Write(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, uint64_t{entries.size()});
}

void AllocateAsyncFile(Context& context, Command& command) {
  Descriptor program_end;
  const std::shared_ptr<EventFile> events = context.event_files.Open(EventFile::Kind::kAsync, program_end);
  command.WriteHandle(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, static_cast<uint64_t>(program_end.get()));
  if (!context.async_events) context.async_events = events;
  program_end.Release();
}

void CreateCompletionChannel(Context& context, Command& command) {
  Require(command.SizeOf(UVERBS_ATTR_CORE_OUT) >= sizeof(ib_uverbs_create_comp_channel_resp), ENOSPC);
  Descriptor program_end;
  context.event_files.Open(EventFile::Kind::kCompletion, program_end);
  command.CoreReply(ib_uverbs_create_comp_channel_resp{static_cast<uint32_t>(program_end.get())});
  program_end.Release();
}

EventTarget AsyncTarget(const Context& context, const Command& command, uint16_t file_id, uint64_t cookie) {
  if (!command.Has(file_id)) return {context.async_events, cookie};
  return {context.event_files.Get(command.Number(file_id), EventFile::Kind::kAsync), cookie};
}

void CreateAh(Context& context, Command& command) {
  const auto request = command.CoreRequest<ib_uverbs_create_ah>();
  std::shared_ptr<ProtectionDomain> pd = context.Get<ProtectionDomain>(request.pd_handle);
  CheckPath(PortOf(context, request.attr.port_num), request.attr.is_global, request.attr.grh.sgid_index);
  const std::shared_ptr<AddressHandle> handle = context.card.CreateAh(context, command, request);
  handle->pd = std::move(pd);
  NoteDestination(context.card, PortOf(context, request.attr.port_num), request.attr.grh.dgid);
  ib_uverbs_create_ah_resp reply{};
  reply.ah_handle = context.Add(handle);
  command.CoreReply(reply);
}

}  // namespace wqekit::nic
