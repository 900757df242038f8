#include "nic/hooks/fault.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstring>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "nic/core/signals.h"
#include "nic/hooks/store.h"
#include "nic/nic.h"

namespace wqekit::nic::hooks {

void SetWritable(uintptr_t view, bool writable) {
  mprotect(HostPointer(view), static_cast<size_t>(getpagesize()), writable ? PROT_READ | PROT_WRITE : PROT_READ);
}

#ifndef __x86_64__

void HandleDoorbellFaults() {}

void RunOnInterruptedStack(const ucontext_t&, const std::function<void()>& body) { body(); }

#else

// Calls `function(argument)` with `top` as its stack. Its frame pointer lets an unwinder through.
extern "C" void WqekitCallOnStack(void* argument, void (*function)(void*), uintptr_t top);
asm(R"(
  .pushsection .text
  .type WqekitCallOnStack, @function
WqekitCallOnStack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .popsection
)");

namespace {

constexpr uintptr_t kPageBytes = 4096;
constexpr greg_t kSingleStepFlag = 0x100;

// Of a store that this thread is stepping over with the page open.
__attribute__((tls_model("initial-exec"))) thread_local uintptr_t stepped_address = 0;

// Some programs write a doorbell as two halves. The first is kept back, or the device thread might find it alone.
struct Half {
  uintptr_t address;
  uint32_t value;
};
__attribute__((tls_model("initial-exec"))) thread_local Half first_half{};

// A program's alternate signal stack may be too small for the device, so go back to the stack that was interrupted.
template <typename Body>
void OnInterruptedStack(const ucontext_t& context, Body body) {
  constexpr uintptr_t kRedZoneBytes = 128;
  constexpr uintptr_t kAlignment = 16;
  const auto is_on_alternate = [&](uintptr_t address) {
    return address - reinterpret_cast<uintptr_t>(context.uc_stack.ss_sp) < context.uc_stack.ss_size;
  };
  const auto interrupted = static_cast<uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
  if (!is_on_alternate(reinterpret_cast<uintptr_t>(&context)) || is_on_alternate(interrupted)) return body();
  const auto run = [](void* argument) {
    // Another signal would start at the top of the alternate stack, over this one's frame. Returning restores it.
    const stack_t none{nullptr, SS_DISABLE, 0};
    syscall(SYS_sigaltstack, &none, nullptr);
    (*static_cast<Body*>(argument))();
  };
  WqekitCallOnStack(&body, run, (interrupted - kRedZoneBytes) / kAlignment * kAlignment);
}

// Where a signal's frame has the 16 vector registers that AVX-512 adds, or null while they are all zero. The frame is
// in the XSAVE format (Intel 64 manual, volume 1, section 13.4).
const uint8_t* AddedVectorsOf(const mcontext_t& machine) {
  constexpr unsigned kLayoutLeaf = 0xd, kComponent = 7;
  constexpr size_t kComponentsInUseAt = 512;
  static const unsigned offset = [] {
    unsigned size = 0, start = 0, unused;
    __get_cpuid_count(kLayoutLeaf, kComponent, &size, &start, &unused, &unused);
    return start;
  }();
  const auto* const frame = reinterpret_cast<const uint8_t*>(machine.fpregs);
  return offset != 0 && frame[kComponentsInUseAt] >> kComponent ? frame + offset : nullptr;
}

Registers RegistersOf(const mcontext_t& machine) {
  constexpr int kOrder[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                            REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  constexpr size_t kVectorBytes = 64;
  const uint8_t* const added = AddedVectorsOf(machine);
  Registers registers{};
  for (size_t number = 0; number < std::size(kOrder); ++number) {
    registers.general[number] = static_cast<uint64_t>(machine.gregs[kOrder[number]]);
    std::memcpy(&registers.vector[number], &machine.fpregs->_xmm[number], sizeof(uint64_t));
    if (added != nullptr) std::memcpy(&registers.vector[16 + number], added + number * kVectorBytes, sizeof(uint64_t));
  }
  return registers;
}

bool OnStepped(siginfo_t&, ucontext_t& context) {
  const uintptr_t address = std::exchange(stepped_address, 0);
  if (address == 0) return false;
  greg_t* const registers = context.uc_mcontext.gregs;
  registers[REG_EFL] &= ~kSingleStepFlag;
  OnInterruptedStack(context, [&] {
    ErrorOf([&] {
      const size_t offset = address % kPageBytes;
      TrappablePage* const page = FindTrappedPage(address - offset);
      if (page == nullptr) return;
      SetWritable(address - offset, !IsTrapSet());
      OnTrappedDoorbell(*page, offset, static_cast<uintptr_t>(registers[REG_RIP]));
    });
  });
  DeviceLock::Release();
  return true;
}

void FinishStore(TrappablePage& page, uintptr_t address, mcontext_t& machine) {
  const size_t offset = address % kPageBytes;
  const auto instruction = static_cast<uintptr_t>(machine.gregs[REG_RIP]);
  const std::optional<Store> store = DecodeStore(HostPointer(instruction), RegistersOf(machine));
  if (!store || offset + store->value_bytes > kPageBytes) {
    // Five times slower, and while the page is open another thread's doorbell is only found by polling.
    AddSignalHandler(SIGTRAP, OnStepped);
    SetWritable(address - offset, true);
    stepped_address = address;
    machine.gregs[REG_EFL] |= kSingleStepFlag;
    return;
  }
  if ((offset + store->value_bytes) % sizeof(uint64_t) != 0) {
    first_half = {address, static_cast<uint32_t>(store->value)};
  } else {
    const Half first = std::exchange(first_half, {});
    if (first.address + sizeof first.value == address) {
      std::memcpy(page.alias + offset - sizeof first.value, &first.value, sizeof first.value);
    }
    std::memcpy(page.alias + offset, &store->value, store->value_bytes);
    OnTrappedDoorbell(page, offset, instruction);
  }
  machine.gregs[REG_RIP] += static_cast<greg_t>(store->length);
}

bool OnFault(siginfo_t& info, ucontext_t& context) {
  if (info.si_code != SEGV_ACCERR || DeviceLock::held_by_this_thread()) return false;
  const auto address = reinterpret_cast<uintptr_t>(info.si_addr);
  TrappablePage* page = nullptr;
  // Still on this stack: the fault may be the program's own, and be an overflow of the other.
  ErrorUnderLock([&] { page = FindTrappedPage(address - address % kPageBytes); });
  if (page == nullptr) return false;
  OnInterruptedStack(context, [&] {
    ErrorUnderLock([&] {
      page = FindTrappedPage(address - address % kPageBytes);
      if (page != nullptr) FinishStore(*page, address, context.uc_mcontext);
    });
  });
  // Until OnStepped, or the device thread might find the doorbell before its stack is known.
  if (stepped_address != 0) DeviceLock::Acquire();
  return true;
}

}  // namespace

void HandleDoorbellFaults() { AddSignalHandler(SIGSEGV, OnFault); }

void RunOnInterruptedStack(const ucontext_t& context, const std::function<void()>& body) {
  OnInterruptedStack(context, [&] { body(); });
}

#endif

}  // namespace wqekit::nic::hooks
