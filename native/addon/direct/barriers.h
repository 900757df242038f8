// The ordering that a card needs from the CPU. C++ fences order memory only between CPUs, and say nothing of the
// write-combining mapping that holds the doorbell register.
#pragma once

namespace wqekit::addon {

#if defined(__x86_64__)

constexpr bool kHasDeviceBarriers = true;

// x86-64 keeps stores to ordinary memory in order, so only the compiler needs telling.
inline void orderMemoryStores() { asm volatile("" ::: "memory"); }

// Write-combining stores are exempt from that order, and may sit in a buffer until a fence pushes them out.
inline void orderRegisterStores() { asm volatile("sfence" ::: "memory"); }

#elif defined(__aarch64__)

constexpr bool kHasDeviceBarriers = true;

// Each waits until earlier stores are complete for the whole system, devices included.
inline void orderMemoryStores() { asm volatile("dsb st" ::: "memory"); }
inline void orderRegisterStores() { asm volatile("dsb st" ::: "memory"); }

#else

// The rest of the addon still builds; direct queues are refused.
constexpr bool kHasDeviceBarriers = false;

inline void orderMemoryStores() {}
inline void orderRegisterStores() {}

#endif

}  // namespace wqekit::addon
