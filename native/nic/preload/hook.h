// How a hook takes the place of one of the C library's functions, and reaches the real one.
#pragma once

#include <dlfcn.h>

// Each hook has a name of its own and takes the library's only as a symbol, so no header's prototype is in the way.
#define HOOK(result, name, parameters)                                                            \
  extern "C" __attribute__((visibility("default"))) result Hook_##name parameters __asm__(#name); \
  result Hook_##name parameters

// Looked up with no lock, since any thread may get here first, even in a signal handler.
#define REAL(name)                                            \
  [] {                                                        \
    static void* cached = nullptr;                            \
    void* found = __atomic_load_n(&cached, __ATOMIC_RELAXED); \
    if (found == nullptr) {                                   \
      found = dlsym(RTLD_NEXT, #name);                        \
      __atomic_store_n(&cached, found, __ATOMIC_RELAXED);     \
    }                                                         \
    return reinterpret_cast<decltype(&Hook_##name)>(found);   \
  }()
