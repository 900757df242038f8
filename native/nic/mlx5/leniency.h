// WQEs that run here, and that go wrong on a card. As with kernel/leniency.h, each is reported.
#pragma once

#include "nic/mlx5/queue_pair.h"

namespace wqekit::nic::mlx5 {

// `work` has been parsed, with success.
void ReportLeniencies(const QueuePair& qp, Work& work);

}  // namespace wqekit::nic::mlx5
