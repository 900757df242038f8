// What a correct card may do and an in-order one never does. src/verbs/schedule.ts has the same names, for users.
#pragma once

#include <bitset>
#include <iterator>

namespace wqekit::nic::schedule {

enum Liberty {
  kEarlyFetch,
  kLateFetch,
  kLateRead,
  kReread,
  kLateData,
  kPoison,
  kPassing,
  kQueueOrder,
  kDcOrder,
  kLateCompletion,
  kRelaxedOrder,
  kSrdOrder,
  // It breaks programs that poll a message's last byte, so it is taken only when asked for.
  kByteOrder,
  kLibertyCount,
};

constexpr const char* kLibertyNames[] = {
    "early-fetch", "late-fetch", "late-read",       "reread",        "late-data", "poison",     "passing",
    "queue-order", "dc-order",   "late-completion", "relaxed-order", "srd-order", "byte-order",
};
static_assert(std::size(kLibertyNames) == kLibertyCount);

using Liberties = std::bitset<kLibertyCount>;

}  // namespace wqekit::nic::schedule
