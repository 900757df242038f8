#include "nic/kernel/command.h"

#include <algorithm>
#include <cstring>

#include "nic/core/guard.h"

namespace wqekit::nic {

void Fail(int code) { throw CommandError{code}; }

Command::Command(void* user_header) {
  ib_uverbs_ioctl_hdr header;
  Require(GuardedCopy(&header, user_header, sizeof header), EFAULT);
  count_ = header.num_attrs;
  Require(count_ <= kMaxAttributes && header.length == sizeof header + count_ * sizeof(ib_uverbs_attr));
  method_ = MethodId(header.object_id, header.method_id);
  user_attributes_ = static_cast<uint8_t*>(user_header) + sizeof header;
  Require(GuardedCopy(attributes_, user_attributes_, count_ * sizeof(ib_uverbs_attr)), EFAULT);
}

const ib_uverbs_attr* Command::Find(uint16_t id) const {
  for (size_t index = 0; index < count_; ++index) {
    if (attributes_[index].attr_id == id) return &attributes_[index];
  }
  return nullptr;
}

const ib_uverbs_attr& Command::Get(uint16_t id) const {
  const ib_uverbs_attr* attribute = Find(id);
  if (attribute == nullptr) Fail(EINVAL);
  return *attribute;
}

uint8_t* Command::UserCopyOf(const ib_uverbs_attr& attribute) const {
  return user_attributes_ + (&attribute - attributes_) * sizeof attribute;
}

uint64_t Command::Number(uint16_t id) const {
  const ib_uverbs_attr& attribute = Get(id);
  // Handles and descriptors have no length.
  if (attribute.len == 0 || attribute.len == sizeof(uint64_t)) return attribute.data;
  Require(attribute.len == sizeof(uint32_t));
  return Read<uint32_t>(id);
}

void Command::Read(uint16_t id, void* target, size_t bytes) const {
  const ib_uverbs_attr& attribute = Get(id);
  std::memset(target, 0, bytes);
  const size_t given = std::min<size_t>(bytes, attribute.len);
  if (attribute.len <= sizeof attribute.data) {
    std::memcpy(target, &attribute.data, given);
  } else {
    Require(GuardedCopy(target, HostPointer(attribute.data), given), EFAULT);
  }
}

void Command::Write(uint16_t id, const void* source, size_t bytes) {
  const ib_uverbs_attr* attribute = Find(id);
  if (attribute == nullptr) return;
  uint8_t* target = HostPointer(attribute->data);
  uint8_t* user_flags = UserCopyOf(*attribute) + offsetof(ib_uverbs_attr, flags);
  const uint16_t flags = attribute->flags | UVERBS_ATTR_F_VALID_OUTPUT;
  const size_t room = attribute->len;
  const size_t used = std::min(bytes, room);
  Require(target != nullptr && attribute->data + room >= room, EFAULT);
  const auto store = [&] {
    if (used != 0) std::memmove(target, source, used);
    std::memset(target + used, 0, room - used);
    std::memcpy(user_flags, &flags, sizeof flags);
  };
  Require(Guarded(store), EFAULT);
}

void Command::WriteHandle(uint16_t id, uint64_t handle) {
  Require(GuardedCopy(UserCopyOf(Get(id)) + offsetof(ib_uverbs_attr, data), &handle, sizeof handle), EFAULT);
}

}  // namespace wqekit::nic
