// The processor's side of the doorbell trap: finishing the store that faulted.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>

#include "nic/hooks/trap.h"

namespace wqekit::nic::hooks {

#ifdef __x86_64__
constexpr bool kCanResumeFaults = true;
#else
constexpr bool kCanResumeFaults = false;
#endif

void HandleDoorbellFaults();
// For a handler that may be on a small alternate stack.
void RunOnInterruptedStack(const ucontext_t& context, const std::function<void()>& body);
void SetWritable(uintptr_t view, bool writable);

// These two are in trap.cpp. The second is called once the store has been done.
TrappablePage* FindTrappedPage(uintptr_t view);
void OnTrappedDoorbell(TrappablePage& page, size_t offset, uintptr_t instruction);

}  // namespace wqekit::nic::hooks
