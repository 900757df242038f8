#include "nic/kernel/leniency.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "nic/nic.h"

namespace wqekit::nic {
namespace {

bool Lacks(int capability) {
  if (Nic::Get().Setting("privileged") == "1") return false;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  return syscall(SYS_capget, &header, sets) == 0 &&
         !(sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

}  // namespace

Report ReportOfCall(const char* name, Adapter& card) { return Report(name).On(card).Site(card.engine.sites.Current()); }

Report ReportOfCall(const char* name, const QueuePair& qp) {
  return Report(name).On(qp).Site(qp.engine.sites.Current());
}

void NoteRawAccess(Adapter& card, const char* what) {
  if (Report::IsHeard() && Lacks(CAP_NET_RAW)) ReportOfCall("no-cap-net-raw", card).Text("what", what).Send();
}

// Linux counts rings and other cards too, so it refuses no later than this reports.
void NotePinning(Adapter& card) {
  rlimit limit;
  if (!Report::IsHeard() || getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return;
  if (card.keys.pinned_bytes <= limit.rlim_cur || !Lacks(CAP_IPC_LOCK)) return;
  ReportOfCall("over-memlock", card).Number("limit", limit.rlim_cur).Send();
}

void NoteDestination(Adapter& card, const Port& port, const uint8_t* gid) {
  const bool is_zero = std::all_of(gid, gid + sizeof(Gid), [](uint8_t byte) { return byte == 0; });
  if (is_zero && port.address.network == Network::kEthernet) ReportOfCall("route-to-zero-gid", card).Send();
}

}  // namespace wqekit::nic
