// The cost of a plain 64 KiB memcpy, over the buffers that bench/cases/nic.mjs uses.
#include <vector>

#include "peer.h"

namespace {

constexpr size_t kMessageBytes = 64 * 1024;
constexpr size_t kMessagesPerRound = 16;
constexpr size_t kRoundsPerSample = 16;
constexpr size_t kBufferBytes = kMessageBytes * kMessagesPerRound;

// Called through a pointer, so that the compiler can neither drop the copies nor replace the C library's.
void* (*volatile copy)(void*, const void*, size_t) = std::memcpy;

double timeCopies(std::vector<char>& source, std::vector<char>& target) {
  std::memset(source.data(), source[0] + 1, kBufferBytes);
  const uint64_t start = peer::now();
  for (size_t round = 0; round < kRoundsPerSample; round++) {
    for (size_t at = 0; at < kBufferBytes; at += kMessageBytes) copy(&target[at], &source[at], kMessageBytes);
  }
  const uint64_t elapsed = peer::now() - start;
  peer::must(source == target, "copying");
  return static_cast<double>(elapsed) / (kMessagesPerRound * kRoundsPerSample);
}

}  // namespace

int main() {
  std::vector<char> source(kBufferBytes);
  std::vector<char> target(kBufferBytes);
  return peer::serve({{"copy", [&] { return timeCopies(source, target); }}});
}
