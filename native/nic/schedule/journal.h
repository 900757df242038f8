// The last few times that the device took each liberty, in words. Each has lines of its own, so that a frequent one
// cannot crowd out a rare one. src/verbs/schedule.ts reads them.
#pragma once

#include <string>
#include <string_view>

#include "nic/core/clock.h"
#include "nic/fabric/ring.h"
#include "nic/schedule/liberty.h"

namespace wqekit::nic::schedule {

class Journal {
 public:
  // With a folder, the journal is a mapped file there that is named for the process, and so outlives a crash.
  Journal(const Clock& clock, const std::string& folder);

  __attribute__((format(printf, 3, 4))) void Note(Liberty liberty, const char* format, ...);

  // Lines of "TIME SERIAL LIBERTY WORDS", in no order, among blank ones.
  std::string_view text() const { return {lines_, kBytes}; }

 private:
  static constexpr size_t kLinesPerLiberty = 3;
  static constexpr size_t kLineBytes = 192;
  static constexpr size_t kBytes = kLibertyCount * kLinesPerLiberty * kLineBytes;

  const Clock& clock_;
  fabric::Mapping file_;
  char in_memory_[kBytes];
  char* lines_ = in_memory_;
  uint64_t serial_ = 0;
  uint64_t counts_[kLibertyCount] = {};
};

}  // namespace wqekit::nic::schedule
