// The doorbell trap. The program's view of a doorbell page is made read-only, so that a doorbell faults, and the device
// runs at that very instant, on the thread that rang. It costs a few microseconds. All of this needs the device lock.
#pragma once

#include <cstdint>
#include <vector>

namespace wqekit::nic {
class Adapter;
}

namespace wqekit::nic::hooks {

enum class TrapDemand {
  kNone,
  // For doorbells that the program writes itself. Those of libibverbs' calls are seen without a trap. Nothing is
  // trapped under a debugger, which would stop at every fault.
  kOwnRings,
  // For every doorbell, so that each has its stack.
  kEveryDoorbell,
};

// The highest demand holds. WQEKIT_NIC_TRAP=off overrules them all.
void DemandTrap(TrapDemand demand);
bool IsTrapSet();
// Whether the device is running inside the store of a doorbell that the program wrote itself.
bool IsInOwnDoorbell();

#pragma GCC visibility push(default)
// Lets the trap be set with no demand, where that is faster. Only the preload can keep it from the program's notice.
void AllowTrapForSpeed();
#pragma GCC visibility pop

// Around each call of libibverbs' that rings. These two need no lock.
class LibraryRings {
 public:
  LibraryRings();
  LibraryRings(const LibraryRings&) = delete;
  LibraryRings& operator=(const LibraryRings&) = delete;
  ~LibraryRings();
};

class TrappablePage {
 public:
  // `own_view` is the device's mapping of the page, which stays writable.
  TrappablePage(Adapter& card, uint8_t* own_view) : adapter(card), alias(own_view) {}
  TrappablePage(const TrappablePage&) = delete;
  TrappablePage& operator=(const TrappablePage&) = delete;
  ~TrappablePage();

  // The program has mapped the page, and is about to ring on it.
  void Enlist();
  // The device has found a send doorbell on it.
  void OnRung();

  Adapter& adapter;
  uint8_t* const alias;
  // The program's mappings, when they were last looked up.
  std::vector<uintptr_t> views;

 private:
  bool enlisted_ = false;
};

}  // namespace wqekit::nic::hooks
