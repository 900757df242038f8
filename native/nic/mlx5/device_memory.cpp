#include "nic/mlx5/device_memory.h"

#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

namespace wqekit::nic::mlx5 {
namespace {

constexpr uint32_t kLogMaxAlignment = 12;
// Every block has a run of page indexes long enough for all of device memory, so the pool never fragments.
constexpr uint32_t kPagesPerSlot = kDeviceMemoryBytes >> kLogMaxAlignment;

// libmlx5 puts the kind of mapping in the second byte of the page number, between the two bytes of the index.
uint64_t FileOffsetOf(uint32_t page_index) {
  const uint64_t page = (page_index >> 8) << 16 | MLX5_IB_MMAP_DEVICE_MEM << 8 | (page_index & 0xff);
  return page * static_cast<uint64_t>(getpagesize());
}

}  // namespace

class DeviceMemoryPool::Block : public DeviceMemory {
 public:
  Block(DeviceMemoryPool& pool, uint32_t slot, uint64_t length, std::unique_ptr<Mapping> mapping)
      : pool_(pool), slot_(slot), length_(length), mapping_(std::move(mapping)) {
    pool_.slots_in_use_.set(slot_);
    pool_.free_bytes_ -= CostOf(length_);
  }

  ~Block() override {
    pool_.slots_in_use_.reset(slot_);
    pool_.free_bytes_ += CostOf(length_);
  }

  static uint64_t CostOf(uint64_t length) { return (length + kUnitBytes - 1) / kUnitBytes * kUnitBytes; }
  Span memory() const override { return {mapping_->data(), length_}; }
  uint16_t page_index() const { return static_cast<uint16_t>(slot_ * kPagesPerSlot); }

 private:
  DeviceMemoryPool& pool_;
  const uint32_t slot_;
  const uint64_t length_;
  const std::unique_ptr<Mapping> mapping_;
};

void DeviceMemoryPool::Allocate(Context& context, Command& command) {
  // The other types are for flow steering.
  Require(command.NumberOr(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE, 0) == 0, EOPNOTSUPP);
  const uint64_t length = command.Number(UVERBS_ATTR_ALLOC_DM_LENGTH);
  Require(length != 0 && length <= kDeviceMemoryBytes &&
          command.Number(UVERBS_ATTR_ALLOC_DM_ALIGNMENT) <= kLogMaxAlignment);
  Require(Block::CostOf(length) <= free_bytes_, ENOMEM);
  std::shared_ptr<Block> block;
  for (uint32_t slot = 0; !block; ++slot) {
    Require(slot < kMaxBlocks, ENOMEM);
    if (slots_in_use_[slot]) continue;
    std::unique_ptr<Mapping> mapping = context.MapPagesAt(FileOffsetOf(slot * kPagesPerSlot), length);
    if (mapping) block = std::make_shared<Block>(*this, slot, length, std::move(mapping));
  }
  command.WriteHandle(UVERBS_ATTR_ALLOC_DM_HANDLE, context.Add(block));
  command.Write(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, uint64_t{0});
  command.Write(MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, block->page_index());
}

void DeviceMemoryPool::Query(const Context& context, Command& command) {
  const auto block = context.Get<Block>(command.Number(MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE));
  command.Write(MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, uint64_t{0});
  command.Write(MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX, block->page_index());
  command.Write(MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, uint64_t{block->memory().size});
}

}  // namespace wqekit::nic::mlx5
