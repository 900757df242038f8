// /dev/infiniband/rdma_cm: the commands that librdmacm writes to an event channel.
#pragma once

#include "nic/kernel/files.h"

namespace wqekit::nic::cm {

// These two need the device lock.
Descriptor OpenChannel();
void ReleaseIfAbandoned(const FileId& file);

// Returns 0 or an errno. It takes the lock itself, and lets go of it to wait for an event.
int RunCommand(int channel, const void* user_bytes, size_t count);

}  // namespace wqekit::nic::cm
