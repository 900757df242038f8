// DEVX's event channels. A read gives the cookie of one subscription.
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "nic/mlx5/completion_queue.h"
#include "nic/mlx5/firmware/commands.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

// Linux's limit on one call.
constexpr size_t kMaxEventsAtOnce = 16;

// The numbers of Linux's `enum mlx5_event`. A program may ask for others, which never happen here.
constexpr uint16_t kCompletionEvent = 0x00;
constexpr std::pair<uint16_t, ibv_event_type> kEvents[] = {
    {0x02, IBV_EVENT_COMM_EST},   {0x04, IBV_EVENT_CQ_ERR},        {0x05, IBV_EVENT_QP_FATAL},
    {0x10, IBV_EVENT_QP_REQ_ERR}, {0x11, IBV_EVENT_QP_ACCESS_ERR}, {0x13, IBV_EVENT_QP_LAST_WQE_REACHED},
};

}  // namespace

void OpenEventChannel(Context& context, Command& command) {
  if (command.Number(MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS) != MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA) {
    NotModelled(context.card, "a DEVX event channel without OMIT_EV_DATA");
  }
  Descriptor program_end;
  context.event_files.Open(EventFile::Kind::kDevx, program_end);
  command.WriteHandle(MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE, static_cast<uint64_t>(program_end.get()));
  program_end.Release();
}

void Subscribe(Context& context, Command& command) {
  if (command.Has(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM)) NotModelled(context.card, "a DEVX event on an eventfd");
  const std::shared_ptr<EventFile> channel =
      context.event_files.Get(command.Number(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_HANDLE), EventFile::Kind::kDevx);
  std::vector<uint16_t> numbers(command.SizeOf(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST) / sizeof(uint16_t));
  Require(!numbers.empty() && numbers.size() <= kMaxEventsAtOnce);
  command.Read(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST, numbers.data(), numbers.size() * sizeof(uint16_t));
  const uint64_t cookie = command.NumberOr(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE, 0);
  // Events that belong to no object are those of ports and modules.
  if (!command.Has(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE)) return;
  const auto object = context.Get<Object>(command.Number(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE));
  auto* cq = dynamic_cast<CompletionQueue*>(object.get());
  for (const uint16_t number : numbers) {
    if (number == kCompletionEvent && cq != nullptr) {
      cq->ListenForArming();
      object->completion_subscriptions->Add(0, channel, cookie);
    }
    for (const auto& [known, type] : kEvents) {
      if (known == number) object->async_subscriptions->Add(type, channel, cookie);
    }
  }
}

}  // namespace wqekit::nic::mlx5::firmware
