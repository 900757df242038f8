#pragma once

#include <cstdint>

namespace wqekit::nic {

// The device's one source of chance: SplitMix64, whose nth number can be had without those before it.
class Random {
 public:
  explicit Random(uint64_t seed = 0) : state_(seed) {}

  uint64_t Next() {
    uint64_t bits = state_ += 0x9e37'79b9'7f4a'7c15;
    bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
    return bits ^ bits >> 31;
  }

  uint64_t Below(uint64_t limit) { return Next() % limit; }

  // A generator for one purpose. Drawing from it shifts neither this one nor that of another label.
  Random Fork(uint64_t label) const { return Random(Random(state_).Next() + label); }

 private:
  uint64_t state_;
};

}  // namespace wqekit::nic
