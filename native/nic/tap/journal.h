// Records for a checker in the same process, kept in memory until it asks. It may be the very thread that posts, so the
// device cannot wait for it as it does for `wqekit run`.
#pragma once

#include <cstddef>
#include <cstdint>

// For the Node binding, which is a library of its own. src/run/in-process.ts describes the calls.
#pragma GCC visibility push(default)
namespace wqekit::nic::tap {

uint32_t OpenJournal();
void SettleJournal();
ptrdiff_t ReadJournal(uint32_t number, uint8_t* buffer, size_t room);
void CloseJournal(uint32_t number);

}  // namespace wqekit::nic::tap
#pragma GCC visibility pop
