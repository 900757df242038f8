#include "nic/mlx5/firmware/methods.h"

#include <rdma/mlx5_user_ioctl_cmds.h>

#include "nic/mlx5/completion_queue.h"
#include "nic/mlx5/firmware/commands.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

// Linux lets each opcode through one method only. These are libmlx5's names for the methods.
constexpr char kGeneral[] = "mlx5dv_devx_general_cmd";
constexpr char kCreate[] = "mlx5dv_devx_obj_create";
constexpr char kModify[] = "mlx5dv_devx_obj_modify";
constexpr char kQuery[] = "mlx5dv_devx_obj_query";

struct Route {
  uint16_t opcode;
  const char* name;
  const char* method;
  void (*general)(Call&) = nullptr;
  Created (*create)(Call&) = nullptr;
  void (*on_queue_pair)(Call&, QueuePair&) = nullptr;
};

constexpr Route kRoutes[] = {
    {0x100, "QUERY_HCA_CAP", kGeneral, QueryCapabilities},
    {0x760, "QUERY_ROCE_ADDRESS", kGeneral, QueryRoceAddress},
    {0x762, "QUERY_HCA_VPORT_CONTEXT", kGeneral, QueryVport},
    {0x842, "QUERY_LAG", kGeneral, QueryLag},
    {0x200, "CREATE_MKEY", kCreate, nullptr, CreateKey},
    {0x400, "CREATE_CQ", kCreate, nullptr, CreateCq},
    {0x500, "CREATE_QP", kCreate, nullptr, CreateQp},
    {0x710, "CREATE_DCT", kCreate, nullptr, CreateDct},
    {0x90c, "CREATE_RMP", kCreate, nullptr, CreateRmp},
    {0x502, "RST2INIT_QP", kModify, nullptr, nullptr, ResetToInit},
    {0x503, "INIT2RTR_QP", kModify, nullptr, nullptr, InitToRtr},
    {0x504, "RTR2RTS_QP", kModify, nullptr, nullptr, RtrToRts},
    {0x505, "RTS2RTS_QP", kModify, nullptr, nullptr, RtsToRts},
    {0x507, "2ERR_QP", kModify, nullptr, nullptr, ToError},
    {0x50a, "2RST_QP", kModify, nullptr, nullptr, ToReset},
    {0x50e, "INIT2INIT_QP", kModify, nullptr, nullptr, InitToInit},
    {0x50b, "QUERY_QP", kQuery, nullptr, nullptr, QueryQp},
};

const Route& RouteOf(Call& call, const char* method) {
  call.name = "a firmware command";
  const uint32_t opcode = call.Get(header::opcode);
  if (opcode == 0) call.Refuse(kMisdirected, header::opcode, "no command has that opcode");
  for (const Route& route : kRoutes) {
    if (route.opcode != opcode) continue;
    call.name = route.name;
    if (route.method == method) return route;
    call.Refuse(kMisdirected, header::opcode, std::string("it goes through ") + route.method + ", not " + method);
  }
  call.NotModelled(header::opcode);
}

void RunGeneral(Context& context, Command& command) {
  Call call(context, command, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT);
  RouteOf(call, kGeneral).general(call);
  call.Reply();
}

void Create(Context& context, Command& command) {
  Call call(context, command, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT);
  const Created created = RouteOf(call, kCreate).create(call);
  call.Set(header::number, created.number);
  command.WriteHandle(MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, context.Add(created.resource));
  call.Reply();
}

// The handle may be that of a queue pair which verbs made.
void RunOnQueuePair(Call call, const char* method, uint64_t handle) {
  const auto qp = std::dynamic_pointer_cast<QueuePair>(call.context.Get<Resource>(handle));
  const Route& route = RouteOf(call, method);
  if (!qp || qp->service() == Service::kDcTarget) call.Refuse(kMisdirected, modify_qp::qpn, "the object is not a QP");
  call.subject = qp.get();
  if (call.Get(modify_qp::qpn) != qp->number) call.Refuse(kMisdirected, modify_qp::qpn, "it must be this QP's number");
  if (qp->service() != Service::kRc && qp->service() != Service::kDcInitiator) {
    NotModelled(call.card, call.name + " for a QP that is neither RC nor a DCI");
  }
  route.on_queue_pair(call, *qp);
  call.Reply();
}

void Destroy(Context& context, uint64_t handle) {
  const std::shared_ptr<Resource> resource = context.Get<Resource>(handle);
  const auto* object = dynamic_cast<const Object*>(resource.get());
  if (object == nullptr) Fail(EINVAL);
  context.RequireUnused(*resource, EREMOTEIO);
  context.Remove(handle);
  object->completion_subscriptions->Withdraw(0);
  object->async_subscriptions->Withdraw(0);
}

void RegisterUmem(Context& context, Command& command) {
  if (command.Has(MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD)) NotModelled(context.card, "a UMEM in a dma-buf");
  const uint64_t address = command.Number(MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
  const uint64_t length = command.Number(MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
  const uint64_t access = command.NumberOr(MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS, 0);
  Require((access & IBV_ACCESS_LOCAL_WRITE) || !(access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)));
  Require(length != 0 && address + length > address);
  Require(IsMapped(address, length), EFAULT);
  const auto umem = std::make_shared<Umem>(static_cast<Card&>(context.card), Span{HostPointer(address), length});
  command.WriteHandle(MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, context.Add(umem));
  command.Write(MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, umem->entry.number);
}

}  // namespace

bool RunMethod(Context& context, Command& command) {
  switch (command.method()) {
    case MethodId(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER):
      RunGeneral(context, command);
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE):
      Create(context, command);
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY):
      RunOnQueuePair({context, command, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT},
                     kModify, command.Number(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE));
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY):
      RunOnQueuePair({context, command, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT},
                     kQuery, command.Number(MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE));
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY):
      Destroy(context, command.Number(MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE));
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG):
      RegisterUmem(context, command);
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG): {
      const uint64_t handle = command.Number(MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE);
      context.RequireUnused(*context.Get<Umem>(handle), EREMOTEIO);
      context.Remove(handle);
      return true;
    }
    case MethodId(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN):
      Require(command.Number(MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC) == 0);
      command.Write(MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, kEventQueue);
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD, MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC):
      OpenEventChannel(context, command);
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT):
      Subscribe(context, command);
      return true;
    case MethodId(MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD, MLX5_IB_METHOD_DEVX_ASYNC_CMD_FD_ALLOC):
      NotModelled(context.card, "an asynchronous DEVX query");
    default:
      return false;
  }
}

}  // namespace wqekit::nic::mlx5::firmware
