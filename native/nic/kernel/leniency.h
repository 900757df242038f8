// Calls that Linux refuses and the software NIC accepts, so that it needs no privileges and programs that lean on it
// go on running. Each is reported, and `--check` makes a warning of it.
#pragma once

#include "nic/core/queue_pair.h"
#include "nic/core/report.h"

namespace wqekit::nic {

// A report about the call that the program is making.
Report ReportOfCall(const char* name, Adapter& card);
Report ReportOfCall(const char* name, const QueuePair& qp);

// `what` needs CAP_NET_RAW.
void NoteRawAccess(Adapter& card, const char* what);
// The card's regions have come to pin more memory.
void NotePinning(Adapter& card);
// A route from `port` leads to this GID. On RoCE, Linux looks up its MAC at once.
void NoteDestination(Adapter& card, const Port& port, const uint8_t* gid);

}  // namespace wqekit::nic
