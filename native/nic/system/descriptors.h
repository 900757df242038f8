#pragma once

#include <sys/stat.h>

#include "nic/system/sysfs.h"

namespace wqekit::nic::intercept {

// Opens a file of /dev/infiniband, under the device lock.
int OpenNode(const VirtualFile& node);

// Makes a status that of a character device. rdma_cm's has the number after the last card's.
void DescribeAsNode(struct stat* status, uint32_t slot);

}  // namespace wqekit::nic::intercept
