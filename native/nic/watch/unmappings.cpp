#include "nic/watch/unmappings.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "nic/nic.h"

namespace wqekit::nic::watch {
namespace {

constexpr uint64_t kCapacity = 4096;

struct Note {
  std::atomic<bool> is_full;
  Unmapping unmapping;
};

Note notes[kCapacity];
std::atomic<uint64_t> noted{0};
std::atomic<uint64_t> taken{0};
std::atomic<uint64_t> registrations{0};
// Spans all the memory that other processes have reached.
std::atomic<uint64_t> visited_start{UINT64_MAX};
std::atomic<uint64_t> visited_end{0};

// The device thread may need a lock that the caller holds, so this gives up in the end.
void AwaitWatcher(uint64_t position) {
  constexpr Nanoseconds kPatience = 100 * kMillisecond;
  constexpr useconds_t kPause = 20;
  bool is_awake = false;
  for (const Nanoseconds start = Now(); taken <= position && Now() - start < kPatience; usleep(kPause)) {
    if (is_awake || !DeviceLock::TryAcquire()) continue;
    Nic::Get().thread.Wake();
    DeviceLock::Release();
    is_awake = true;
  }
  // The notice is sent before the lock is given up.
  for (const Nanoseconds start = Now(); Now() - start < kPatience; usleep(kPause)) {
    if (DeviceLock::TryAcquire()) return DeviceLock::Release();
  }
}

// The child of a fork has no device, until it opens one of its own.
__attribute__((constructor)) void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    registrations = visited_end = 0;
    while (TakeUnmapping()) continue;
  });
}

}  // namespace

uint64_t CountRegistrations() { return registrations.load(std::memory_order_relaxed); }
uint64_t NoteRegistration() { return ++registrations; }

void NoteVisitFromAfar(uint64_t start, uint64_t end) {
  visited_start = std::min(visited_start.load(), start);
  visited_end = std::max(visited_end.load(), end);
}

void NoteUnmapping(const Unmapping& unmapping) {
  uint64_t position = noted;
  do {
    if (position - taken >= kCapacity) return;
  } while (!noted.compare_exchange_weak(position, position + 1));
  Note& note = notes[position % kCapacity];
  note.unmapping = unmapping;
  note.is_full = true;
  const bool is_visited = unmapping.start < visited_end && unmapping.start + unmapping.length > visited_start;
  if (is_visited && !DeviceLock::held_by_this_thread()) AwaitWatcher(position);
}

std::optional<Unmapping> TakeUnmapping() {
  Note& note = notes[taken % kCapacity];
  if (!note.is_full) return std::nullopt;
  const Unmapping unmapping = note.unmapping;
  note.is_full = false;
  ++taken;
  return unmapping;
}

}  // namespace wqekit::nic::watch
