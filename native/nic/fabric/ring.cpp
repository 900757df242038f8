#include "nic/fabric/ring.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace wqekit::nic::fabric {

Descriptor CreateSharedMemory(const char* label, size_t bytes) {
  Descriptor memory(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const bool ready = memory.valid() && ftruncate(memory.get(), static_cast<off_t>(bytes)) == 0 &&
                     fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
  return ready ? std::move(memory) : Descriptor();
}

bool IsSharedMemory(const Descriptor& memory, size_t bytes) {
  const int seals = fcntl(memory.get(), F_GET_SEALS);
  return seals != -1 && (seals & F_SEAL_SHRINK) != 0 && lseek(memory.get(), 0, SEEK_END) == static_cast<off_t>(bytes);
}

Mapping::Mapping(const Descriptor& memory, size_t offset, size_t bytes, size_t copies) {
  void* const reserved = mmap(nullptr, copies * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) return;
  for (size_t copy = 0; copy < copies; ++copy) {
    void* const place = static_cast<uint8_t*>(reserved) + copy * bytes;
    const int flags = MAP_SHARED | MAP_FIXED;
    if (mmap(place, bytes, PROT_READ | PROT_WRITE, flags, memory.get(), static_cast<off_t>(offset)) != place) {
      munmap(reserved, copies * bytes);
      return;
    }
  }
  data_ = static_cast<uint8_t*>(reserved);
  bytes_ = copies * bytes;
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

}  // namespace wqekit::nic::fabric
