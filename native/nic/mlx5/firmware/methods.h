// DEVX: the ioctls through which a program sends the card's firmware its own commands.
#pragma once

#include "nic/kernel/context.h"

namespace wqekit::nic::mlx5::firmware {

// False for a method that is not one of DEVX's.
bool RunMethod(Context& context, Command& command);

}  // namespace wqekit::nic::mlx5::firmware
