// The card's clock counts the device's nanoseconds, so one of its cycles is a nanosecond.
#pragma once

#include "nic/kernel/card.h"

namespace wqekit::nic::mlx5 {

constexpr uint64_t kClockKilohertz = 1'000'000;
constexpr uint64_t kTimestampMask = INT64_MAX;

// Fills in the two pages that libmlx5 maps: the clock's value, and what turns a timestamp into the time of day.
void WriteClockPages(const Context& context);

}  // namespace wqekit::nic::mlx5
