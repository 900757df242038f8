// The end of the tap that is in `wqekit run`: merges the records of all watched processes, in the order of time.
#pragma once

#include <cstddef>
#include <cstdint>

// For the Node binding, which is a library of its own. A process has one collector, used from one thread.
#pragma GCC visibility push(default)
namespace wqekit::nic::tap {

// Returns 0 or an errno.
int StartCollecting(const char* name);
// Fills `buffer` with whole records, and returns how many bytes they take.
size_t Collect(uint8_t* buffer, size_t room);
// Whether any process has yet to end, or has records that are yet to be collected.
bool HasProcesses();
// Returns early when a process comes, goes or waits for a verdict.
void AwaitProcesses(int milliseconds);
// Lets the processes go on whose records have all been collected. One of them is stopped unless `guilty`, the number
// of a process, is 0. Says whether one was.
bool GiveVerdicts(uint32_t guilty);
// Gives up on the processes that live on, so that collecting comes to an end.
void CollectNothingNewer();

}  // namespace wqekit::nic::tap
#pragma GCC visibility pop
