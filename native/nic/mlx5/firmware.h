// The few firmware commands that libmlx5 sends by itself, through DEVX. Every other one is refused.
#pragma once

#include "nic/kernel/card.h"

namespace wqekit::nic::mlx5 {

// QUERY_HCA_CAP, for the general capabilities and those of device memory.
void QueryCapabilities(Command& command);

// RTS2RTS_QP, to take a failed stream of a DC initiator back into use.
void RecoverStream(Context& context, Command& command);

// CREATE_MKEY, for an indirect key.
void CreateIndirectKey(Context& context, Command& command);

}  // namespace wqekit::nic::mlx5
