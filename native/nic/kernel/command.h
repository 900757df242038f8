// One RDMA_VERBS_IOCTL. The header, the attributes and whatever they point at may be any bytes.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <cerrno>
#include <cstdint>

namespace wqekit::nic {

// Ends a command with an errno.
struct CommandError {
  int code;
};

[[noreturn]] void Fail(int code);

inline void Require(bool condition, int code = EINVAL) {
  if (!condition) Fail(code);
}

constexpr uint32_t MethodId(uint32_t object, uint32_t method) { return object << 16 | method; }

class Command {
 public:
  explicit Command(void* user_header);

  uint32_t method() const { return method_; }
  bool Has(uint16_t id) const { return Find(id) != nullptr; }
  size_t SizeOf(uint16_t id) const { return Get(id).len; }

  // A handle, a descriptor or a scalar.
  uint64_t Number(uint16_t id) const;
  uint64_t NumberOr(uint16_t id, uint64_t fallback) const { return Has(id) ? Number(id) : fallback; }

  // What an older library leaves out reads as zero.
  void Read(uint16_t id, void* target, size_t bytes) const;
  template <typename T>
  T Read(uint16_t id) const {
    T value;
    Read(id, &value, sizeof value);
    return value;
  }

  // Does nothing if the caller did not ask for this output. Its buffer is cut short or filled with zeros to fit.
  void Write(uint16_t id, const void* source, size_t bytes);
  template <typename T>
  void Write(uint16_t id, const T& value) {
    Write(id, &value, sizeof value);
  }

  // Returns a new handle or descriptor.
  void WriteHandle(uint16_t id, uint64_t handle);

  // The four parts of an older command that is tunnelled through INVOKE_WRITE. Methods use the last two as well.
  template <typename T>
  T CoreRequest() const {
    return Read<T>(UVERBS_ATTR_CORE_IN);
  }
  template <typename T>
  void CoreReply(const T& value) {
    Write(UVERBS_ATTR_CORE_OUT, value);
  }
  template <typename T>
  T DriverRequest() const {
    return Read<T>(UVERBS_ATTR_UHW_IN);
  }
  template <typename T>
  void DriverReply(const T& value) {
    Write(UVERBS_ATTR_UHW_OUT, value);
  }

 private:
  static constexpr size_t kMaxAttributes = 32;

  const ib_uverbs_attr* Find(uint16_t id) const;
  const ib_uverbs_attr& Get(uint16_t id) const;
  uint8_t* UserCopyOf(const ib_uverbs_attr& attribute) const;

  uint8_t* user_attributes_;
  uint32_t method_;
  size_t count_;
  ib_uverbs_attr attributes_[kMaxAttributes];
};

}  // namespace wqekit::nic
