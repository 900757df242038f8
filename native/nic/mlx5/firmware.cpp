#include "nic/mlx5/firmware.h"

#include <rdma/mlx5_user_ioctl_cmds.h>

#include "nic/mlx5/queue_pair.h"

namespace wqekit::nic::mlx5 {
namespace {

// Firmware layouts count bits from the most significant one of byte 0, as rdma-core's mlx5_ifc.h does.
struct Field {
  uint32_t offset;
  uint32_t width;
};

constexpr Field kOpcode{0x00, 16};
constexpr Field kOpmod{0x30, 16};
constexpr uint32_t kQueryHcaCap = 0x100;
constexpr uint32_t kCreateMkey = 0x200;
constexpr uint32_t kModifyReadyQp = 0x505;
// The group of capabilities, then a bit for "current, not maximum".
constexpr uint32_t kGeneralCapabilities = 0x0 << 1 | 1;
constexpr uint32_t kDeviceMemoryCapabilities = 0xf << 1 | 1;

constexpr uint32_t kBody = 0x80;
constexpr Field kLogMaxMemcpySize{kBody + 107, 5};
constexpr Field kMemcpyOnSendQueue{kBody + 339, 1};
constexpr Field kCompactAddressVector{kBody + 512, 1};
constexpr Field kQpContextExtension{kBody + 290, 1};

constexpr Field kModifiesStream{0x87f, 1};
constexpr Field kStream{0x890, 16};

constexpr Field kKeyIsFree{kBody + 0x01, 1};
constexpr Field kKeyModeHigh{kBody + 0x03, 3};
constexpr Field kKeyAllowsUmr{kBody + 0x10, 1};
constexpr Field kKeyMode{kBody + 0x16, 2};
constexpr Field kKeyTag{kBody + 0x38, 8};
constexpr Field kKeyHasBsf{kBody + 0x61, 1};
constexpr Field kKeyAllowsRemoteInvalidate{kBody + 0x67, 1};
constexpr Field kKeyPd{kBody + 0x68, 24};
constexpr Field kKeyEntries{kBody + 0x1a0, 32};
constexpr Field kKeyIndex{0x48, 24};
constexpr uint32_t kListMode = 2;

struct Mailbox {
  // Enough for every field above.
  uint8_t bytes[512];

  uint32_t Get(Field field) const {
    uint32_t value = 0;
    for (uint32_t bit = field.offset; bit < field.offset + field.width; ++bit) {
      value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
    }
    return value;
  }

  void Set(Field field, uint32_t value) {
    for (uint32_t bit = field.offset + field.width; bit-- > field.offset; value >>= 1) {
      bytes[bit / 8] |= static_cast<uint8_t>((value & 1) << (7 - bit % 8));
    }
  }
};

}  // namespace

void QueryCapabilities(Command& command) {
  const auto request = command.Read<Mailbox>(MLX5_IB_ATTR_DEVX_OTHER_CMD_IN);
  Require(request.Get(kOpcode) == kQueryHcaCap, EOPNOTSUPP);
  Mailbox reply{};
  if (request.Get(kOpmod) == kGeneralCapabilities) {
    reply.Set(kLogMaxMemcpySize, kLogMaxMemcpyBytes);
    reply.Set(kMemcpyOnSendQueue, 1);
    reply.Set(kCompactAddressVector, 1);
    reply.Set(kQpContextExtension, 1);
  } else {
    // Zeros say that device memory has no atomic operations of its own.
    Require(request.Get(kOpmod) == kDeviceMemoryCapabilities, EOPNOTSUPP);
  }
  command.Write(MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, reply);
}

void RecoverStream(Context& context, Command& command) {
  const auto request = command.Read<Mailbox>(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN);
  Require(request.Get(kOpcode) == kModifyReadyQp && request.Get(kModifiesStream), EOPNOTSUPP);
  const auto qp = context.Get<QueuePair>(command.Number(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE));
  Require(qp->state() == IBV_QPS_RTS && qp->streams &&
          qp->streams->Recover(static_cast<uint16_t>(request.Get(kStream))));
  command.Write(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT, Mailbox{});
}

void CreateIndirectKey(Context& context, Command& command) {
  const auto request = command.Read<Mailbox>(MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN);
  Require(request.Get(kOpcode) == kCreateMkey, EOPNOTSUPP);
  // Only an empty list that a UMR will fill, with no signatures or encryption.
  Require(request.Get(kKeyMode) == kListMode && !request.Get(kKeyModeHigh) && request.Get(kKeyIsFree) &&
              request.Get(kKeyAllowsUmr) && !request.Get(kKeyHasBsf),
          EOPNOTSUPP);
  Require(request.Get(kKeyEntries) <= kMaxKeyEntries);
  const auto pd = context.Find(context.card.domains, request.Get(kKeyPd));
  Require(pd != nullptr);
  const auto key = std::make_shared<Key>(context.card, Key::Kind::kIndirect, pd);
  key->SetTag(request.Get(kKeyTag));
  key->max_entries = request.Get(kKeyEntries);
  key->allows_remote_invalidate = request.Get(kKeyAllowsRemoteInvalidate);
  key->Publish();
  Mailbox reply{};
  reply.Set(kKeyIndex, key->value >> kKeyIndexShift);
  command.WriteHandle(MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, context.Add(key));
  command.Write(MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT, reply);
}

}  // namespace wqekit::nic::mlx5
