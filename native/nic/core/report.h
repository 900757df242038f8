// How any part of the NIC says what it saw: a stable name, and facts. It passes no verdict. A row of the rule table in
// src/format/rules/run/ words the report and gives it a severity.
//
//   Report("post-not-ready").On(qp).Number("state", qp.state()).Send();
#pragma once

#include <cstdint>
#include <string>

namespace wqekit::nic {

class Adapter;
class QueuePair;

// A JSON object, built a member at a time.
class JsonObject {
 public:
  // Exact up to 2^53. Wide is for addresses and other values that may be larger.
  JsonObject& Number(const char* name, uint64_t value) { return Raw(name, std::to_string(value)); }
  JsonObject& Wide(const char* name, uint64_t value);
  // Keeps the first 128 characters, and puts `?` for any that JSON or a terminal would act on.
  JsonObject& Text(const char* name, std::string value);
  // A flag that is false is left out, and so is a site of 0.
  JsonObject& Flag(const char* name, bool value) { return value ? Raw(name, "true") : *this; }
  JsonObject& Site(const char* name, uint32_t site) { return site != 0 ? Number(name, site) : *this; }
  JsonObject& Raw(const char* name, const std::string& json);

  std::string End() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

class Report {
 public:
  explicit Report(const char* name) { event_.Text("kind", "report").Text("name", name); }

  // What the report is about. With neither, it is about the process.
  Report& On(const Adapter& card);
  Report& On(const QueuePair& qp);
  // The WQE that is at fault, by its ring's counter.
  Report& Index(uint32_t counter) { return event_.Number("counter", counter), *this; }
  // The number of the stack that made the guilty post or call.
  Report& Site(uint32_t site) { return event_.Site("site", site), *this; }
  // A key of the same card. The finding then says where it was registered and deregistered. It is also the fact `key`.
  Report& Key(uint32_t key) { return event_.Number("key", key), Number("key", key); }

  // Facts. The rule table gets a number, a bigint and a string.
  Report& Number(const char* name, uint64_t value) { return numbers_.Number(name, value), *this; }
  Report& Wide(const char* name, uint64_t value) { return numbers_.Wide(name, value), *this; }
  Report& Text(const char* name, const std::string& value) { return texts_.Text(name, value), *this; }

  // Needs the device lock. It does nothing unless the process is being checked or traced.
  void Send() const;
  // For a caller that would do costly work only to report it.
  static bool IsHeard();
  // For the tap.
  static void SetListener(void (*listener)(const std::string& json));

 private:
  JsonObject event_;
  JsonObject numbers_;
  JsonObject texts_;
};

}  // namespace wqekit::nic
