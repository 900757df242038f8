#include "nic/mlx5/firmware/call.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "nic/core/engine.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

// Linux lets no shorter command or reply through.
constexpr size_t kHeaderBytes = 16;
constexpr uint8_t kBadOpcodeStatus = 0x02;

}  // namespace

Report ReportOnCall(const char* name, const Adapter& card, const nic::QueuePair* subject) {
  Report report(name);
  subject != nullptr ? report.On(*subject) : report.On(card);
  return report.Site(card.engine.sites.Current());
}

void NotModelled(const Adapter& card, const std::string& what) {
  ReportOnCall("devx-not-modelled", card).Text("what", what).Send();
  if (!Report::IsHeard()) std::fprintf(stderr, "wqekit: %s is not modelled by the software NIC\n", what.c_str());
  Fail(EOPNOTSUPP);
}

Call::Call(Context& caller, Command& command, uint16_t input_id, uint16_t output_id)
    : context(caller),
      card(static_cast<Card&>(caller.card)),
      command_(command),
      output_id_(output_id),
      input_(command.SizeOf(input_id)),
      output_(command.SizeOf(output_id)) {
  Require(input_.size() >= kHeaderBytes && output_.size() >= kHeaderBytes);
  command.Read(input_id, input_.data(), input_.size());
}

void Call::RequirePresent(Field field) const {
  if (field.offset + field.width <= 8 * input_.size()) return;
  ReportOnCall(kShortInput.report, card, subject)
      .Text("command", name)
      .Text("field", field.name)
      .Number("bytes", input_.size())
      .Send();
  ReplyWith(kShortInput.status);
  Fail(EREMOTEIO);
}

uint64_t Call::GetWide(Field field) const {
  RequirePresent(field);
  uint64_t value = 0;
  for (uint32_t bit = field.offset; bit < field.offset + field.width; ++bit) {
    value = value << 1 | (input_[bit / 8] >> (7 - bit % 8) & 1);
  }
  return value;
}

void Call::GetBytes(Field field, uint8_t* bytes) const {
  RequirePresent(field);
  std::memcpy(bytes, &input_[field.offset / 8], field.width / 8);
}

void Call::Set(Field field, uint64_t value) {
  if (field.offset + field.width > 8 * output_.size()) return;
  for (uint32_t bit = field.offset + field.width; bit-- > field.offset; value >>= 1) {
    output_[bit / 8] |= static_cast<uint8_t>((value & 1) << (7 - bit % 8));
  }
}

void Call::SetBytes(Field field, const uint8_t* bytes) {
  if (field.offset + field.width <= 8 * output_.size()) std::memcpy(&output_[field.offset / 8], bytes, field.width / 8);
}

void Call::ReplyWith(uint8_t status) const {
  static_assert(header::status.offset == 0 && header::status.width == 8);
  command_.Write(output_id_, status);
}

void Call::Refuse(Mistake mistake, Field field, const std::string& reason) const {
  Report report = ReportOnCall(mistake.report, card, subject);
  report.Text("command", name).Text("field", field.name).Wide("value", GetWide(field)).Text("reason", reason).Send();
  if (mistake.status == kMisdirected.status) Fail(EINVAL);
  ReplyWith(mistake.status);
  Fail(EREMOTEIO);
}

uint32_t Call::GetWithin(Field field, uint32_t least, uint32_t most) const {
  const uint32_t value = Get(field);
  if (value >= least && value <= most) return value;
  const std::string range = least == most ? "" : "from " + std::to_string(least) + " to ";
  Refuse(kBadField, field, "it must be " + range + std::to_string(most));
}

void Call::NotModelled(Field field) const {
  ReplyWith(kBadOpcodeStatus);
  char value[sizeof " 0x0123456789abcdef"];
  std::snprintf(value, sizeof value, " 0x%llx", static_cast<unsigned long long>(GetWide(field)));
  firmware::NotModelled(card, name + " with " + field.name + value);
}

void Call::NotModelledIfSet(std::initializer_list<Field> fields) const {
  for (const Field& field : fields) {
    if (GetWide(field) != 0) NotModelled(field);
  }
}

// Programs written for cards with one port leave the number out.
const Port& Call::GetPort(Field field) const {
  const uint32_t number = GetWithin(field, 0, static_cast<uint32_t>(card.ports.size()));
  return *card.FindPort(std::max(number, 1u));
}

}  // namespace wqekit::nic::mlx5::firmware
