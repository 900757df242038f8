#include "nic/fabric/start.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "nic/fabric/fabric.h"
#include "nic/nic.h"

namespace wqekit::nic::fabric {
namespace {

// Peers can keep the device busy for ever.
constexpr int kMaxPassesAtExit = 256;

// Both are null in the child of a fork, until it starts a device of its own.
Nic* finishing = nullptr;
Fabric* joined = nullptr;

// Taking the lock also lets the device thread finish an acknowledgement whose completion the program has already seen.
void AtExit() {
  if (finishing == nullptr || DeviceLock::held_by_this_thread()) return;
  ErrorUnderLock([] {
    if (finishing->thread.stepped()) return;
    Engine& engine = finishing->engine;
    // A stall must be seen by two audits.
    for (int audit = 0; audit < 2; ++audit) {
      for (int pass = 0; pass < kMaxPassesAtExit; ++pass) {
        if (!engine.RunPass() && !engine.scheduler.SkipToNextRelease()) break;
      }
      if (!engine.observers.empty()) engine.Audit();
    }
  });
}

void AfterForkInChild() {
  finishing = nullptr;
  if (joined != nullptr) std::exchange(joined, nullptr)->Abandon();
}

// At load, since registering takes a lock that a forking thread holds while it waits for the device lock.
__attribute__((constructor)) void WatchForks() { pthread_atfork(nullptr, nullptr, AfterForkInChild); }

}  // namespace

void FinishWorkAtExit(Nic& nic) {
  static bool registered = false;
  if (!std::exchange(registered, true)) std::atexit(AtExit);
  finishing = &nic;
}

void Start(Nic& nic) {
  const std::string name = nic.Setting("fabric");
  if (name.empty()) return;
  std::unique_ptr<Fabric> fabric = Fabric::Join(nic.engine, name);
  if (!fabric) {
    std::fprintf(stderr, "wqekit: cannot join the fabric, so no other process is in reach: %s\n", std::strerror(errno));
    return;
  }
  nic.SetNode(fabric->node());
  joined = fabric.get();
  nic.engine.SetLink(std::move(fabric));
  FinishWorkAtExit(nic);
}

}  // namespace wqekit::nic::fabric
