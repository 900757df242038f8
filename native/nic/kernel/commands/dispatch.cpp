// Leads each command to its handler. Everything arrives as an ioctl: the older write() commands are tunnelled.
#include <new>

#include "nic/kernel/commands/commands.h"

namespace wqekit::nic {
namespace {

constexpr uint32_t Extended(uint32_t command) { return IB_USER_VERBS_CMD_FLAG_EXTENDED | command; }

// Each of these requests is just a handle.
uint32_t HandleOf(const Command& command) { return command.CoreRequest<uint32_t>(); }

int RunSimpleTunnelled(Context& context, Command& command) {
  switch (command.Number(UVERBS_ATTR_WRITE_CMD)) {
    case IB_USER_VERBS_CMD_QUERY_DEVICE:
    case Extended(IB_USER_VERBS_EX_CMD_QUERY_DEVICE):
      // libibverbs looks for the tunnel by asking with no room for the answer.
      if (!command.Has(UVERBS_ATTR_CORE_OUT)) return ENOSPC;
      QueryDevice(context, command);
      return 0;
    case IB_USER_VERBS_CMD_DEALLOC_PD:
      context.Destroy<ProtectionDomain>(HandleOf(command));
      return 0;
    case IB_USER_VERBS_CMD_DEREG_MR:
      DestroyKey(context, HandleOf(command), Key::Kind::kRegion);
      return 0;
    case IB_USER_VERBS_CMD_DEALLOC_MW:
      DestroyKey(context, HandleOf(command), Key::Kind::kWindow);
      return 0;
    case IB_USER_VERBS_CMD_DESTROY_AH:
      context.Destroy<AddressHandle>(HandleOf(command));
      return 0;
    case IB_USER_VERBS_CMD_CLOSE_XRCD:
      context.Destroy<XrcDomain>(HandleOf(command));
      return 0;
    case Extended(IB_USER_VERBS_EX_CMD_DESTROY_FLOW):
      context.Destroy<Flow>(command.CoreRequest<ib_uverbs_destroy_flow>().flow_handle);
      return 0;
  }
  return EOPNOTSUPP;
}

struct Route {
  uint32_t id;
  void (*handler)(Context&, Command&);
};

constexpr Route kTunnelled[] = {
    {IB_USER_VERBS_CMD_MODIFY_QP, ModifyQp},
    {Extended(IB_USER_VERBS_EX_CMD_MODIFY_QP), ModifyQp},
    {IB_USER_VERBS_CMD_QUERY_QP, QueryQp},
    {IB_USER_VERBS_CMD_OPEN_QP, OpenQp},
    {IB_USER_VERBS_CMD_ALLOC_PD, AllocatePd},
    {IB_USER_VERBS_CMD_REG_MR, RegisterMr},
    {IB_USER_VERBS_CMD_REREG_MR, ReregisterMr},
    {IB_USER_VERBS_CMD_ALLOC_MW, AllocateMw},
    {IB_USER_VERBS_CMD_CREATE_AH, CreateAh},
    {IB_USER_VERBS_CMD_RESIZE_CQ, ResizeCq},
    {IB_USER_VERBS_CMD_MODIFY_SRQ, ModifySrq},
    {IB_USER_VERBS_CMD_QUERY_SRQ, QuerySrq},
    {IB_USER_VERBS_CMD_OPEN_XRCD, OpenXrcDomain},
    {Extended(IB_USER_VERBS_EX_CMD_CREATE_FLOW), CreateFlow},
    {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, CreateCompletionChannel},
};

constexpr Route kMethods[] = {
    {MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT), GetContext},
    {MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT), QueryContext},
    {MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT), QueryPort},
    {MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY), QueryGidEntry},
    {MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE), QueryGidTable},
    {MethodId(UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC), AllocateAsyncFile},
    {MethodId(UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG), RegisterDmMr},
    {MethodId(UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR), QueryMr},
    {MethodId(UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR), AdviseMr},
    {MethodId(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE), CreateCq},
    {MethodId(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY), DestroyCq},
    {MethodId(UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE), CreateSrq},
    {MethodId(UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_DESTROY), DestroySrq},
    {MethodId(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE), CreateQp},
    {MethodId(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY), DestroyQp},
};

template <size_t kCount>
bool Follow(const Route (&routes)[kCount], uint64_t id, Context& context, Command& command) {
  for (const Route& route : routes) {
    if (route.id != id) continue;
    route.handler(context, command);
    return true;
  }
  return false;
}

int Dispatch(Context& context, Command& command) {
  if (command.method() == MethodId(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE)) {
    // Libraries count on the kernel to clear this, whether or not the driver answers.
    command.Write(UVERBS_ATTR_UHW_OUT, nullptr, 0);
    return Follow(kTunnelled, command.Number(UVERBS_ATTR_WRITE_CMD), context, command)
               ? 0
               : RunSimpleTunnelled(context, command);
  }
  if (Follow(kMethods, command.method(), context, command) || context.card.RunMethod(context, command)) return 0;
  // The library then tries the tunnelled form, if there is one.
  return EPROTONOSUPPORT;
}

}  // namespace

int RunCommand(Context& context, void* user_header) {
  const uint32_t last_handle = context.last_handle();
  int error;
  try {
    Command command(user_header);
    return Dispatch(context, command);
  } catch (const CommandError& failure) {
    error = failure.code;
  } catch (const std::bad_alloc&) {
    error = ENOMEM;
  }
  context.RemoveAfter(last_handle);
  return error;
}

}  // namespace wqekit::nic
