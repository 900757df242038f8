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
// Later records are ignored, so that collecting comes to an end even if some process lives on.
void CollectNothingNewer();

}  // namespace wqekit::nic::tap
#pragma GCC visibility pop
