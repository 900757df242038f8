// Device memory. It lives in the command descriptor's file, where libmlx5 maps it.
#pragma once

#include <bitset>

#include "nic/kernel/card.h"
#include "nic/mlx5/limits.h"

namespace wqekit::nic::mlx5 {

// One card's device memory, which all its contexts share.
class DeviceMemoryPool {
 public:
  void Allocate(Context& context, Command& command);
  // Answers an import.
  static void Query(const Context& context, Command& command);

 private:
  class Block;

  static constexpr uint32_t kUnitBytes = 64;
  static constexpr uint32_t kMaxBlocks = kDeviceMemoryBytes / kUnitBytes;

  uint64_t free_bytes_ = kDeviceMemoryBytes;
  std::bitset<kMaxBlocks> slots_in_use_;
};

}  // namespace wqekit::nic::mlx5
