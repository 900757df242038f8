#include "nic/hooks/veil.h"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <utility>

#include "nic/core/signals.h"
#include "nic/hooks/fault.h"
#include "nic/nic.h"
#include "nic/system/proc.h"

namespace wqekit::nic::hooks {
namespace {

// Each splits a mapping in three, and a process may have only so many.
constexpr size_t kMaxDrawn = 1024;

// How many veils had been lifted at this thread's last fault.
__attribute__((tls_model("initial-exec"))) thread_local uint64_t lifts_at_last_fault = 0;

}  // namespace

class Veils {
 public:
  static Veils& Get() { return *instance_; }

  bool MayDraw() {
    if (!handles_faults_ && !is_traced_ && IsTrapSet() && !(is_traced_ = IsTraced())) {
      handles_faults_ = true;
      AddSignalHandler(SIGSEGV, OnFault);
      // A leak checker reads the whole heap, from a thread that has no handlers.
      std::atexit(AtExit);
    }
    return handles_faults_ && drawn < kMaxDrawn;
  }

  Veil* Find(uint8_t* address) const {
    const auto after = by_start.upper_bound(address);
    Veil* const veil = after == by_start.begin() ? nullptr : std::prev(after)->second;
    return veil != nullptr && address < veil->pages_ + veil->bytes_ ? veil : nullptr;
  }

  // By where each was last drawn.
  std::map<uint8_t*, Veil*> by_start;
  size_t drawn = 0;
  uint64_t lifts = 0;

 private:
  static void AtExit() {
    if (DeviceLock::held_by_this_thread()) return;
    ErrorUnderLock([] {
      for (const auto& [pages, veil] : Get().by_start) {
        if (veil->is_drawn_) veil->on_end_(false);
      }
      Get().drawn = kMaxDrawn;
    });
  }

  static bool OnFault(siginfo_t& info, ucontext_t& context) {
    if (info.si_code != SEGV_ACCERR) return false;
    const bool takes_lock = !DeviceLock::held_by_this_thread();
    if (takes_lock) DeviceLock::Acquire();
    Veil* const veil = Get().Find(static_cast<uint8_t*>(info.si_addr));
    const auto end = [veil, takes_lock] {
      // What a peer said before this look must be heard first, however late the device thread is.
      if (takes_lock && Nic::Get().engine.link() != nullptr) Nic::Get().thread.RunForPoll();
      if (veil->is_drawn_) veil->on_end_(true);
    };
    if (veil != nullptr && veil->is_drawn_) RunOnInterruptedStack(context, [&end] { ErrorOf(end); });
    // Another thread may have lifted it since the fault. A fault that comes again with no lift between is the
    // program's.
    const bool is_ours = veil != nullptr && std::exchange(lifts_at_last_fault, Get().lifts) != Get().lifts;
    if (takes_lock) DeviceLock::Release();
    return is_ours;
  }

  // At load, since registering takes a lock that a forking thread holds while it waits for the device lock.
  Veils() {
    pthread_atfork(nullptr, nullptr, [] {
      for (const auto& [pages, veil] : std::exchange(Get().by_start, {})) veil->Lift();
    });
  }

  static Veils* const instance_;
  bool is_traced_ = false;
  bool handles_faults_ = false;
};

Veils* const Veils::instance_ = new Veils;

Veil::~Veil() {
  Lift();
  if (Veils::Get().Find(pages_) == this) Veils::Get().by_start.erase(pages_);
}

bool Veil::Draw(uint8_t* pages, size_t bytes) {
  Veils& veils = Veils::Get();
  if (is_drawn_ || !veils.MayDraw() || mprotect(pages, bytes, PROT_NONE) != 0) return is_drawn_;
  if (pages != pages_) {
    if (veils.Find(pages_) == this) veils.by_start.erase(pages_);
    // Those that were once drawn over this memory.
    veils.by_start.erase(veils.by_start.lower_bound(pages), veils.by_start.lower_bound(pages + bytes));
  }
  veils.by_start[pages] = this;
  pages_ = pages;
  bytes_ = bytes;
  ++veils.drawn;
  return is_drawn_ = true;
}

void Veil::Renew() const {
  if (is_drawn_) mprotect(pages_, bytes_, PROT_NONE);
}

void Veil::Lift() {
  if (!std::exchange(is_drawn_, false)) return;
  mprotect(pages_, bytes_, PROT_READ | PROT_WRITE);
  --Veils::Get().drawn;
  ++Veils::Get().lifts;
}

}  // namespace wqekit::nic::hooks
