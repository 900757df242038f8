// The encodings are those of the Intel 64 manual, volume 2, chapter 2.
#include "nic/hooks/store.h"

#include <cstring>

namespace wqekit::nic::hooks {
namespace {

// In the order of a VEX prefix's `pp`.
enum Prefix { kNone, k66, kF3, kF2 };

struct Head {
  Prefix prefix = kNone;
  bool wide = false;
  // What the prefix adds to the number of the source register.
  int register_base = 0;
  // The opcode follows 0x0f.
  bool escaped = false;
  const uint8_t* opcode = nullptr;
};

std::optional<Head> ReadHead(const uint8_t* code) {
  // The three vector prefixes store a register's upper bits inverted.
  const auto bit = [code](int mask, int value) { return code[1] & mask ? 0 : value; };
  if (code[0] == 0xc5) return Head{Prefix(code[1] & 3), false, bit(0x80, 8), true, code + 2};
  if (code[0] == 0xc4) {
    if ((code[1] & 0x1f) != 1) return std::nullopt;
    return Head{Prefix(code[2] & 3), (code[2] & 0x80) != 0, bit(0x80, 8), true, code + 3};
  }
  // AVX-512, which glibc's memcpy uses for a BlueFlame copy.
  if (code[0] == 0x62) {
    const bool is_masked = code[3] & 7;
    if ((code[1] & 0xf) != 1 || is_masked) return std::nullopt;
    return Head{Prefix(code[2] & 3), (code[2] & 0x80) != 0, bit(0x80, 8) + bit(0x10, 16), true, code + 4};
  }
  Head head;
  head.prefix = *code == 0x66 ? k66 : *code == 0xf3 ? kF3 : *code == 0xf2 ? kF2 : kNone;
  code += head.prefix != kNone;
  if ((*code & 0xf0) == 0x40) {
    head.wide = *code & 8;
    head.register_base = *code++ & 4 ? 8 : 0;
  }
  head.escaped = *code == 0x0f;
  head.opcode = code + head.escaped;
  return head;
}

// The fault gave the address, so only the operand's length matters.
size_t OperandLength(const uint8_t* operand) {
  const int mode = operand[0] >> 6;
  const bool has_index_byte = (operand[0] & 7) == 4;
  const bool has_no_base = mode == 0 && (operand[has_index_byte] & 7) == 5;
  return 1 + has_index_byte + (mode == 2 || has_no_base ? 4 : mode == 1);
}

// How many of its low 8 bytes an instruction stores of a vector register, or 0 if it is something else.
size_t VectorBytes(const Head& head) {
  switch (*head.opcode) {
    case 0x11:  // movups, movupd, movss, movsd
      return head.prefix == kF3 ? 4 : 8;
    case 0x13:  // movlps
    case 0x29:  // movaps
    case 0x2b:  // movntps
      return 8;
    case 0x7f:  // movdqa, movdqu
    case 0xd6:  // movq
    case 0xe7:  // movntdq
      return head.prefix == kNone ? 0 : 8;
    case 0x7e:  // movd, movq
      return head.prefix != k66 ? 0 : head.wide ? 8 : 4;
    default:
      return 0;
  }
}

}  // namespace

std::optional<Store> DecodeStore(const uint8_t* code, const Registers& registers) {
  constexpr uint8_t kMov = 0x89, kMovImmediate = 0xc7, kMovnti = 0xc3;
  const std::optional<Head> head = ReadHead(code);
  if (!head) return std::nullopt;
  const uint8_t opcode = *head->opcode;
  const size_t vector_bytes = head->escaped ? VectorBytes(*head) : 0;
  const bool is_scalar = head->escaped ? opcode == kMovnti : opcode == kMov || opcode == kMovImmediate;
  if (vector_bytes == 0 && (!is_scalar || head->prefix != kNone)) return std::nullopt;

  const uint8_t* const operand = head->opcode + 1;
  const int source = head->register_base + (operand[0] >> 3 & 7);
  const size_t length = static_cast<size_t>(operand - code) + OperandLength(operand);
  if (vector_bytes != 0) return Store{length, registers.vector[source], vector_bytes};
  const size_t bytes = head->wide ? 8 : 4;
  if (opcode != kMovImmediate) return Store{length, registers.general[source], bytes};
  int32_t immediate;
  std::memcpy(&immediate, code + length, sizeof immediate);
  return Store{length + sizeof immediate, static_cast<uint64_t>(int64_t{immediate}), bytes};
}

}  // namespace wqekit::nic::hooks
