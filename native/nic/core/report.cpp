#include "nic/core/report.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "nic/core/queue_pair.h"

namespace wqekit::nic {
namespace {

constexpr size_t kMaxTextBytes = 128;

void (*report_listener)(const std::string&) = nullptr;

}  // namespace

JsonObject& JsonObject::Wide(const char* name, uint64_t value) {
  char digits[sizeof "0x0123456789abcdef"];
  std::snprintf(digits, sizeof digits, "0x%" PRIx64, value);
  return Text(name, digits);
}

JsonObject& JsonObject::Text(const char* name, std::string value) {
  value.resize(std::min(value.size(), kMaxTextBytes));
  for (char& letter : value) {
    if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\') letter = '?';
  }
  return Raw(name, '"' + value + '"');
}

JsonObject& JsonObject::Raw(const char* name, const std::string& json) {
  members_.append(members_.empty() ? "\"" : ",\"").append(name).append("\":").append(json);
  return *this;
}

Report& Report::On(const Adapter& card) {
  event_.Number("card", card.slot);
  return *this;
}

Report& Report::On(const QueuePair& qp) {
  On(qp.adapter).event_.Number("qpn", qp.number);
  return *this;
}

void Report::Send() const {
  if (IsHeard()) report_listener(JsonObject(event_).Raw("numbers", numbers_.End()).Raw("texts", texts_.End()).End());
}

bool Report::IsHeard() { return report_listener != nullptr; }

void Report::SetListener(void (*listener)(const std::string& json)) { report_listener = listener; }

}  // namespace wqekit::nic
