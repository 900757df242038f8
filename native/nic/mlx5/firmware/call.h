// One firmware command on its way through the card: what it says, its reply, and the ways of refusing it.
#pragma once

#include <string>
#include <vector>

#include "nic/core/report.h"
#include "nic/mlx5/card.h"
#include "nic/mlx5/firmware/layout.h"

namespace wqekit::nic::mlx5::firmware {

// What is wrong with a command: the name of the report, and the status that firmware answers with.
struct Mistake {
  const char* report;
  uint8_t status;
};

constexpr Mistake kBadField{"devx-bad-field", 0x03};
constexpr Mistake kOutsideUmem{"devx-outside-umem", 0x03};
constexpr Mistake kBadPath{"devx-bad-path", 0x03};
constexpr Mistake kUnknownObject{"devx-unknown-object", 0x05};
constexpr Mistake kWrongState{"devx-wrong-state", 0x10};
constexpr Mistake kShortInput{"devx-short-command", 0x50};
// The kernel refuses these with EINVAL, so firmware never sees them.
constexpr Mistake kMisdirected{"devx-misdirected", 0};

// Begins a report that has the stack of the program's current call.
Report ReportOnCall(const char* name, const Adapter& card, const nic::QueuePair* subject = nullptr);

// Says so, in a report or else on standard error, and fails with EOPNOTSUPP.
[[noreturn]] void NotModelled(const Adapter& card, const std::string& what);

class Call {
 public:
  // The attributes hold the command and the room for its reply. They may be any bytes.
  Call(Context& context, Command& command, uint16_t input_id, uint16_t output_id);

  // A field that lies past the command's end refuses the command.
  uint64_t GetWide(Field field) const;
  uint32_t Get(Field field) const { return static_cast<uint32_t>(GetWide(field)); }
  void GetBytes(Field field, uint8_t* bytes) const;
  // What the program left no room for is dropped.
  void Set(Field field, uint64_t value);
  void SetBytes(Field field, const uint8_t* bytes);
  void Reply() const { command_.Write(output_id_, output_.data(), output_.size()); }

  [[noreturn]] void Refuse(Mistake mistake, Field field, const std::string& reason) const;
  uint32_t GetWithin(Field field, uint32_t least, uint32_t most) const;
  // For a value that a card may well take.
  [[noreturn]] void NotModelled(Field field) const;
  void NotModelledIfSet(std::initializer_list<Field> fields) const;

  // The object whose number is in `field`. `kind` is what the program calls such a thing.
  template <typename T>
  std::shared_ptr<T> GetObject(Field field, const NumberTable<T>& table, const char* kind) const {
    std::shared_ptr<T> object = context.Find(table, Get(field));
    if (object) return object;
    const T* other = table.Find(Get(field));
    const bool is_foreign = other != nullptr && other->owner != nullptr;
    Refuse(kUnknownObject, field,
           is_foreign ? std::string("that ") + kind + " belongs to another context"
                      : std::string("no ") + kind + " has that number");
  }
  const Port& GetPort(Field field) const;

  Context& context;
  Card& card;
  // Of the command, once its opcode is known.
  std::string name;
  // The queue pair that the command is about, if it exists already.
  const nic::QueuePair* subject = nullptr;

 private:
  void RequirePresent(Field field) const;
  void ReplyWith(uint8_t status) const;

  Command& command_;
  const uint16_t output_id_;
  std::vector<uint8_t> input_;
  std::vector<uint8_t> output_;
};

constexpr uint32_t Log2(uint64_t value) { return value <= 1 ? 0 : 1 + Log2(value / 2); }

}  // namespace wqekit::nic::mlx5::firmware
