// Memory that the program has given back, as the preload's hooks tell it. They may run inside an allocator that the
// device also uses, so they take no lock: they leave notes, which the watcher reads before it judges anything.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <optional>

#pragma GCC visibility push(default)
namespace wqekit::nic::watch {

struct Unmapping {
  uint64_t start;
  uint64_t length;
  // How many regions had been registered before the call. A later one has the new pages.
  uint64_t registrations;
  pthread_t thread;
  // The mapping stays, and only its pages go.
  bool is_discard;
};

// Zero until a region has been registered under the watcher, and so there is nothing to note.
uint64_t CountRegistrations();
// Where another process may have work in flight, it waits a moment for the watcher, which must tell that process.
void NoteUnmapping(const Unmapping& unmapping);

// These need the device lock. Notes are lost when thousands come between two passes of the device.
uint64_t NoteRegistration();
void NoteVisitFromAfar(uint64_t start, uint64_t end);
std::optional<Unmapping> TakeUnmapping();

}  // namespace wqekit::nic::watch
#pragma GCC visibility pop
