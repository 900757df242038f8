// Atomics on a target word in host byte order.
#pragma once

#include "nic/core/guard.h"
#include "nic/core/messages.h"

namespace wqekit::nic {

inline uint64_t AtomicResult(const Request& request, uint64_t old) {
  const AtomicOperands& operands = request.atomic;
  if (request.operation == Operation::kCompareSwap) {
    const uint64_t width = request.length == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
    if ((old ^ operands.compare) & operands.compare_mask & width) return old;
    return (old & ~operands.swap_mask) | (operands.swap_or_add & operands.swap_mask);
  }
  // With both boundary bits clear, a carry stops in that position. The bits are then added back without one.
  const uint64_t boundaries = operands.field_boundaries;
  return ((old & ~boundaries) + (operands.swap_or_add & ~boundaries)) ^ ((old ^ operands.swap_or_add) & boundaries);
}

// Returns the old value. ThreadSanitizer's own atomic would hold a lock, and a fault would never give it back.
template <typename Word>
__attribute__((no_sanitize("thread"))) Word UpdateWord(const Request& request, Word* word) {
  Word old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(word, &old, static_cast<Word>(AtomicResult(request, old)), false,
                                      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
  }
  return old;
}

template <typename Word>
bool ApplyAtomicToWord(const Request& request, Payload target, uint64_t& result) {
  Word old = 0;
  const Span& first = *target.begin();
  bool done;
  if (first.size == sizeof(Word) && reinterpret_cast<uintptr_t>(first.data) % sizeof(Word) == 0) {
    done = Guarded([&] { old = UpdateWord(request, reinterpret_cast<Word*>(first.data)); });
  } else {
    // An indirect or zero-based key can put an aligned address anywhere. The device lock still makes this atomic
    // among queue pairs, which is all that IBV_ATOMIC_HCA promises.
    Word word = 0;
    const Span copy{reinterpret_cast<uint8_t*>(&word), sizeof word};
    done = Copy(Payload(copy), target) == CopyResult::kDone;
    old = word;
    word = static_cast<Word>(AtomicResult(request, old));
    done = done && Copy(target, Payload(copy)) == CopyResult::kDone;
  }
  result = old;
  return done;
}

// Stores the old value in `result`. False means that the memory has gone.
inline bool ApplyAtomic(const Request& request, Payload target, uint64_t& result) {
  if (request.length == sizeof(uint32_t)) return ApplyAtomicToWord<uint32_t>(request, target, result);
  return ApplyAtomicToWord<uint64_t>(request, target, result);
}

}  // namespace wqekit::nic
