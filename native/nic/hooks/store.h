// Reads the x86-64 instruction that faulted on a doorbell page, so that the trap can do its work and step over it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace wqekit::nic::hooks {

// Registers by their numbers in an instruction.
struct Registers {
  uint64_t general[16];
  // The low 8 bytes of each.
  uint64_t vector[32];
};

struct Store {
  // Of the instruction.
  size_t length;
  // A vector's other bytes are left out: the device reads only the first 8 of a doorbell register.
  uint64_t value;
  size_t value_bytes;
};

// Nothing for an instruction that is not one of the plain stores that compilers use for a doorbell.
std::optional<Store> DecodeStore(const uint8_t* code, const Registers& registers);

}  // namespace wqekit::nic::hooks
