// The handlers of the firmware commands. methods.cpp has the table that leads to them.
#pragma once

#include "nic/mlx5/firmware/objects.h"
#include "nic/mlx5/queue_pair.h"

namespace wqekit::nic::mlx5::firmware {

struct Created {
  std::shared_ptr<Resource> resource;
  uint32_t number;
};

// queries.cpp
void QueryCapabilities(Call& call);
void QueryVport(Call& call);
void QueryRoceAddress(Call& call);
void QueryLag(Call& call);

// queues.cpp
Created CreateCq(Call& call);
Created CreateRmp(Call& call);

// queue_pairs.cpp
Created CreateQp(Call& call);
Created CreateDct(Call& call);
void QueryQp(Call& call, QueuePair& qp);

// transitions.cpp
void ResetToInit(Call& call, QueuePair& qp);
void InitToInit(Call& call, QueuePair& qp);
void InitToRtr(Call& call, QueuePair& qp);
void RtrToRts(Call& call, QueuePair& qp);
void RtsToRts(Call& call, QueuePair& qp);
void ToError(Call& call, QueuePair& qp);
void ToReset(Call& call, QueuePair& qp);

// keys.cpp
Created CreateKey(Call& call);

// events.cpp
void OpenEventChannel(Context& context, Command& command);
void Subscribe(Context& context, Command& command);

constexpr uint32_t kLogMaxMessageBytes = 30;
constexpr uint32_t kLogMaxReads = 4;

// The remote rights, as IBV_ACCESS_ flags, that three one-bit fields grant.
inline uint32_t GetRights(const Call& call, Field read, Field write, Field atomic) {
  return call.Get(read) * IBV_ACCESS_REMOTE_READ | call.Get(write) * IBV_ACCESS_REMOTE_WRITE |
         call.Get(atomic) * IBV_ACCESS_REMOTE_ATOMIC;
}

}  // namespace wqekit::nic::mlx5::firmware
