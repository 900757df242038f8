#include "nic/mlx5/clock_pages.h"

#include <endian.h>
#include <rdma/mlx5-abi.h>
#include <unistd.h>

#include <chrono>

namespace wqekit::nic::mlx5 {
namespace {

// libmlx5 puts the kind of mapping in the second byte of the page number.
template <typename T>
void WritePage(const Context& context, mlx5_ib_mmap_cmd kind, const T& value) {
  const off_t offset = off_t{getpagesize()} * (kind << 8);
  Require(pwrite(context.file().descriptor(), &value, sizeof value, offset) == sizeof value, ENOMEM);
}

}  // namespace

void WriteClockPages(const Context& context) {
  const std::chrono::nanoseconds time_of_day = std::chrono::system_clock::now().time_since_epoch();
  mlx5_ib_clock_info conversion{};
  conversion.nsec = static_cast<uint64_t>(time_of_day.count());
  conversion.cycles = context.card.engine.clock.Now();
  conversion.mult = 1;
  conversion.mask = kTimestampMask;
  conversion.overflow_period = kTimestampMask / 2;
  WritePage(context, MLX5_IB_MMAP_CLOCK_INFO, conversion);
  WritePage(context, MLX5_IB_MMAP_CORE_CLOCK, htobe64(conversion.cycles));
}

}  // namespace wqekit::nic::mlx5
