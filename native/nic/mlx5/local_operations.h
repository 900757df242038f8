// The WQEs that a card runs without a responder. Each reads the rest of its WQE, which may hold anything.
#pragma once

#include "nic/core/queue_pair.h"

namespace wqekit::nic::mlx5 {

// Changes a window or an indirect key.
Status RunUmr(const nic::QueuePair& qp, Work& work);

Status RunMemcpy(const nic::QueuePair& qp, Work& work);

// Reads memory and drops it. GPU libraries use the read to push earlier results into GPU memory.
Status RunDump(const nic::QueuePair& qp, Work& work);

// Whether a WAIT still lacks the completion that it names, which then gives the queue pair a turn. A WAIT that names
// no CQ gets a failed status.
bool MustWait(const nic::QueuePair& qp, Work& work);

// SEND and TSO on a raw packet queue pair.
Status RunEthernetSend(const nic::QueuePair& qp, Work& work);

}  // namespace wqekit::nic::mlx5
