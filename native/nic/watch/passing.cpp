#include "nic/watch/passing.h"

#include <algorithm>

#include "nic/core/ordering.h"
#include "nic/watch/completion_view.h"

namespace wqekit::nic::watch {
namespace {

// Bounds the time that one WQE takes.
constexpr size_t kMaxLookBack = 512;

Report ReportOn(const char* name, const SendLedger& ledger, const Posted& earlier, const Posted& later) {
  return ledger.About(name, later).Site(later.site).Text("earlier", earlier.name()).Number("earlierIndex", earlier.tag);
}

bool UsesUndeliveredData(SendLedger& ledger, const Posted& earlier, const Posted& later) {
  for (const Buffer& source : later.sources) {
    for (const Buffer& target : earlier.targets) {
      if (!source.Overlaps(target)) continue;
      Report report = ReportOn("source-not-delivered", ledger, earlier, later);
      ledger.Suspect(earlier, report.Wide("address", source.named.start).Number("length", source.named.length));
      return true;
    }
  }
  return false;
}

bool UsesChangingKey(SendLedger& ledger, const Posted& earlier, const Posted& later) {
  if (earlier.local != Local::kKeyChange) return false;
  for (const std::vector<Buffer>* buffers : {&later.sources, &later.targets}) {
    for (const Buffer& buffer : *buffers) {
      if (buffer.key >> kKeyIndexShift != earlier.changed_key) continue;
      ledger.Suspect(earlier, ReportOn("key-behind-umr", ledger, earlier, later).Key(buffer.key));
      return true;
    }
  }
  return false;
}

bool HaveSameResponder(const Request& one, const Request& other) {
  return one.destination_qpn == other.destination_qpn && one.srq_number == other.srq_number &&
         NodeOf(one.destination) == NodeOf(other.destination);
}

bool ChangesWhatIsRead(SendLedger& ledger, const Posted& earlier, const Posted& later) {
  if (earlier.request.operation != Operation::kRead || !later.is_remote_access()) return false;
  // Two keys may give the same address to different memory.
  if (earlier.request.rkey != later.request.rkey || !HaveSameResponder(earlier.request, later.request)) return false;
  const Range written{later.request.remote_address, later.remote_bytes};
  if (!written.Overlaps({earlier.request.remote_address, earlier.remote_bytes})) return false;
  Report report = ReportOn("write-passes-read", ledger, earlier, later);
  ledger.Suspect(earlier, report.Wide("address", written.start).Number("length", written.length));
  return true;
}

// Stops at the first that is reported, since a report may retire entries of the list.
void Compare(SendLedger& ledger, const std::deque<uint64_t>& serials, const Posted& later) {
  for (size_t age = 1; age <= std::min(serials.size(), kMaxLookBack); ++age) {
    const Posted& earlier = ledger.at(serials[serials.size() - age]);
    if (!MayPass(earlier, later)) continue;
    if (UsesUndeliveredData(ledger, earlier, later) || UsesChangingKey(ledger, earlier, later) ||
        ChangesWhatIsRead(ledger, earlier, later)) {
      return;
    }
  }
}

}  // namespace

void CheckPassing(SendLedger& ledger, const Posted& later) {
  const Operation operation = later.request.operation;
  // WQEs start in order, so a fence serves those behind it too.
  if (later.fence != Fence::kNone) ledger.local_operations.clear();
  if (later.fence == Fence::kFull) {
    ledger.reads.clear();
    ledger.atomics.clear();
  }
  Compare(ledger, ledger.local_operations, later);
  if (operation != Operation::kRead) Compare(ledger, ledger.reads, later);
  if (!later.sources.empty()) Compare(ledger, ledger.atomics, later);

  if (operation == Operation::kRead) ledger.reads.push_back(later.serial);
  if (IsAtomic(operation)) ledger.atomics.push_back(later.serial);
  if (later.local != Local::kOther) ledger.local_operations.push_back(later.serial);
}

}  // namespace wqekit::nic::watch
