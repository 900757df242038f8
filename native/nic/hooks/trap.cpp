#include "nic/hooks/trap.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "nic/core/lasting.h"
#include "nic/core/valgrind.h"
#include "nic/hooks/fault.h"
#include "nic/hooks/pace.h"
#include "nic/nic.h"
#include "nic/system/proc.h"

// Present only under ThreadSanitizer, which forbids a signal handler to allocate.
extern "C" __attribute__((weak, visibility("default"))) void __tsan_acquire(void* address);

namespace wqekit::nic::hooks {
namespace {

// A program that has rung this often through libibverbs, and never by itself, is spared the cost of the trap.
constexpr uint32_t kLibraryPostsToTrust = 64;
// Its first doorbell of its own would then have no stack, so that takes longer when stacks are wanted.
constexpr uint32_t kLibraryPostsToTrustWithStacks = 8192;

// A forked child keeps its parent's mappings, and so this as well.
struct State {
  TrapDemand demand = TrapDemand::kNone;
  bool has_own_ring = false;
  bool is_in_own_doorbell = false;
  Pace pace;
  std::vector<TrappablePage*> pages;
  std::map<uintptr_t, TrappablePage*> by_view;
};

State& state() { return Lasting<State>(); }
std::atomic<bool> is_set{false};
bool may_trap_for_speed = false;
// How many more of libibverbs' doorbells are trapped, or 0 for all of them.
std::atomic<uint32_t> library_posts_left{0};
__attribute__((tls_model("initial-exec"))) thread_local bool is_in_library = false;

void Protect(TrappablePage& page, const FileMappings& mappings) {
  for (const uintptr_t view : page.views) state().by_view.erase(view);
  page.views = mappings.AliasesOf(reinterpret_cast<uintptr_t>(page.alias));
  for (const uintptr_t view : page.views) {
    state().by_view[view] = &page;
    SetWritable(view, !is_set);
  }
}

void Set(bool set) {
  if (is_set.exchange(set) == set) return;
  if (set) HandleDoorbellFaults();
  const FileMappings mappings;
  for (TrappablePage* page : state().pages) Protect(*page, mappings);
}

void NoteOwnRing() {
  if (std::exchange(state().has_own_ring, true) || state().demand == TrapDemand::kNone) return;
  library_posts_left = 0;
  Set(true);
}

// Valgrind does not keep the registers exact at a fault.
bool CanTrap() {
  return kCanResumeFaults && !valgrind::IsRunning() && __tsan_acquire == nullptr && Nic::Get().Setting("trap") != "off";
}

}  // namespace

void DemandTrap(TrapDemand demand) {
  if (demand <= state().demand || !CanTrap()) return;
  const bool is_traced = IsTraced();
  if (is_traced && demand == TrapDemand::kOwnRings) return;
  state().demand = demand;
  // Under a debugger, a program that posts through libibverbs must not fault even once.
  const uint32_t library_posts = is_traced                         ? 1
                                 : demand == TrapDemand::kOwnRings ? kLibraryPostsToTrust
                                                                   : kLibraryPostsToTrustWithStacks;
  library_posts_left = state().has_own_ring ? 0 : library_posts;
  Set(true);
}

void AllowTrapForSpeed() { may_trap_for_speed = true; }

bool IsTrapSet() { return is_set; }

bool IsInOwnDoorbell() { return state().is_in_own_doorbell; }

LibraryRings::LibraryRings() {
  is_in_library = true;
  if (library_posts_left.load(std::memory_order_relaxed) == 0) return;
  const DeviceLock lock;
  if (library_posts_left != 0 && --library_posts_left == 0) Set(false);
}

LibraryRings::~LibraryRings() { is_in_library = false; }

TrappablePage::~TrappablePage() {
  if (!enlisted_) return;
  state().pages.erase(std::find(state().pages.begin(), state().pages.end(), this));
  for (const uintptr_t view : views) {
    if (state().by_view[view] == this || state().by_view[view] == nullptr) state().by_view.erase(view);
  }
}

void TrappablePage::Enlist() {
  if (!std::exchange(enlisted_, true)) state().pages.push_back(this);
  if (is_set && views.empty()) Protect(*this, FileMappings());
}

void TrappablePage::OnRung() {
  if (AnnouncedPost::is_under_way()) return;
  NoteOwnRing();
  if (state().demand != TrapDemand::kNone || !may_trap_for_speed || Nic::Get().thread.stepped()) return;
  if (state().pace.OnFound()) Set(CanTrap() && !IsTraced());
}

TrappablePage* FindTrappedPage(uintptr_t view) {
  const auto found = state().by_view.find(view);
  return found == state().by_view.end() ? nullptr : found->second;
}

void OnTrappedDoorbell(TrappablePage& page, size_t offset, uintptr_t instruction) {
  constexpr size_t kFirstSendRegister = 0x800;
  constexpr size_t kRegisterBytes = 0x100;
  constexpr size_t kQpnAt = 4;
  const bool is_send = offset >= kFirstSendRegister;
  // The rest of a register is a BlueFlame copy, which the device does not read.
  if (is_send && offset % kRegisterBytes >= sizeof(uint64_t)) return;
  if (is_send && !is_in_library) NoteOwnRing();

  Nic& nic = Nic::Get();
  const uint8_t* const qpn = page.alias + offset / kRegisterBytes * kRegisterBytes + kQpnAt;
  QueuePair* const qp = is_send ? page.adapter.queue_pairs.Find(qpn[0] << 16 | qpn[1] << 8 | qpn[2]) : nullptr;
  nic.engine.sites.ringing = is_send ? nic.engine.sites.Current(instruction) : 0;
  if (qp != nullptr) qp->post_site = nic.engine.sites.ringing;
  nic.thread.ForgetUnannouncedPosts();
  const AnnouncedPost post;
  const Nanoseconds start = Now();
  state().is_in_own_doorbell = is_send && !is_in_library;
  nic.thread.RunAfterPost();
  state().is_in_own_doorbell = false;
  nic.engine.sites.ringing = 0;
  if (qp != nullptr) qp->post_site = 0;
  if (state().demand != TrapDemand::kNone || !state().pace.OnTrapped(start, Now(), !is_in_library)) return;
  Set(false);
  nic.thread.Wake();
}

}  // namespace wqekit::nic::hooks
