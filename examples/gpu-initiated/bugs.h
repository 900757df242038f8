// The mistakes that this example can make on purpose. docs/guide/gpu-initiated.md says how each shows.
#pragma once

#include <string>

constexpr const char* kBugs[] = {
    "none",        "no-room-check", "early-publish", "wide-index",    "counter-wrap",       "no-nop",
    "late-record", "wrong-uar",     "small-umem",    "source-reused", "signal-on-other-qp", "no-fence",
};

inline std::string planted = "none";

inline bool Planted(const char* bug) { return planted == bug; }
