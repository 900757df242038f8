// Posting and polling make no system call, but libibverbs makes them through pointers in its public structs. With ours
// in their place, the device runs on the caller's thread and sees each poll, however the library was loaded.
#pragma once

#include <cstdint>

namespace wqekit::nic {
class CompletionQueue;
class QueuePair;
class SharedReceiveQueue;
}  // namespace wqekit::nic

namespace wqekit::nic::hooks {

// Call these during a uverbs command on the object. libibverbs gives its struct's address as the events' cookie.
void OnCreated(CompletionQueue& cq);
void OnCreated(SharedReceiveQueue& srq);
void OnCreated(QueuePair& qp);
void OnModified(QueuePair& qp);

#pragma GCC visibility push(default)
// For a program that waits for the device in some other way. Runs the device if nobody else is, with no lock held.
// Says whether anything moved.
bool RunForWaiter();
#pragma GCC visibility pop

}  // namespace wqekit::nic::hooks
