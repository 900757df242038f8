#include "nic/watch/passing.h"

#include <algorithm>

#include "nic/core/ordering.h"
#include "nic/watch/completion_view.h"

namespace wqekit::nic::watch {
namespace {

// These bound the time that one WQE takes.
constexpr size_t kMaxLookBack = 512;
constexpr size_t kMaxLookAside = 64;

// Two WQEs, which are on one queue or on two.
struct Pair {
  SendLedger& earlier_ledger;
  const Posted& earlier;
  const SendLedger& later_ledger;
  const Posted& later;

  Report About(const char* name) const {
    Report report = later_ledger.About(name, later);
    report.Site(later.site).Text("earlier", earlier.name()).Number("earlierIndex", earlier.tag);
    if (&earlier_ledger != &later_ledger) report.Number("earlierQpn", earlier_ledger.qp.number);
    return report;
  }
  bool Suspect(const Report& report) const { return earlier_ledger.Suspect(earlier, report), true; }
};

bool UsesUndeliveredData(const Pair& pair) {
  const bool is_one_card = &pair.earlier_ledger.qp.adapter == &pair.later_ledger.qp.adapter;
  for (const Buffer& source : pair.later.sources) {
    for (const Buffer& target : pair.earlier.targets) {
      if (is_one_card ? !source.Overlaps(target) : !source.host.Overlaps(target.host)) continue;
      Report report = pair.About("source-not-delivered");
      return pair.Suspect(report.Wide("address", source.named.start).Number("length", source.named.length));
    }
  }
  return false;
}

bool UsesChangingKey(const Pair& pair) {
  if (pair.earlier.local != Local::kKeyChange || &pair.earlier_ledger.qp.adapter != &pair.later_ledger.qp.adapter) {
    return false;
  }
  for (const std::vector<Buffer>* buffers : {&pair.later.sources, &pair.later.targets}) {
    for (const Buffer& buffer : *buffers) {
      if (buffer.key >> kKeyIndexShift != pair.earlier.changed_key) continue;
      return pair.Suspect(pair.About("key-behind-umr").Key(buffer.key));
    }
  }
  return false;
}

bool HaveSameResponder(const Request& one, const Request& other) {
  return one.destination_qpn == other.destination_qpn && one.srq_number == other.srq_number &&
         NodeOf(one.destination) == NodeOf(other.destination);
}

bool ChangesWhatIsRead(const Pair& pair) {
  const Posted& earlier = pair.earlier;
  const Posted& later = pair.later;
  if (earlier.request.operation != Operation::kRead || !later.is_remote_access()) return false;
  // Two keys may give the same address to different memory.
  if (earlier.request.rkey != later.request.rkey || !HaveSameResponder(earlier.request, later.request)) return false;
  const Range written{later.request.remote_address, later.remote_bytes};
  if (!written.Overlaps({earlier.request.remote_address, earlier.remote_bytes})) return false;
  return pair.Suspect(pair.About("write-passes-read").Wide("address", written.start).Number("length", written.length));
}

// Stops at the first that is reported, since a report may retire entries of the list.
void Compare(SendLedger& ledger, const std::deque<uint64_t>& serials, const Posted& later) {
  for (size_t age = 1; age <= std::min(serials.size(), kMaxLookBack); ++age) {
    const Posted& earlier = ledger.at(serials[serials.size() - age]);
    if (!MayPass(earlier, later)) continue;
    const Pair pair{ledger, earlier, ledger, later};
    if (UsesUndeliveredData(pair) || UsesChangingKey(pair) || ChangesWhatIsRead(pair)) return;
  }
}

}  // namespace

void Passing::Check(SendLedger& ledger, const Posted& later) {
  if (ledger.has_waits) return;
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
  if (!fetching_.empty()) CheckOtherQueues(ledger, later);

  if (operation == Operation::kRead) ledger.reads.push_back(later.serial);
  if (IsAtomic(operation)) ledger.atomics.push_back(later.serial);
  if (later.local != Local::kOther) ledger.local_operations.push_back(later.serial);
  const bool fetches = Fetches(operation) || later.local != Local::kOther;
  if (fetches && !std::exchange(ledger.is_listed_as_fetching, true)) fetching_.push_back(&ledger.qp);
}

// No fence orders two queues. A program that asks for no completion may be polling the memory instead.
void Passing::CheckOtherQueues(SendLedger& ledger, const Posted& later) {
  size_t looks = 0;
  for (size_t position = fetching_.size(); position-- != 0 && looks++ < kMaxLookAside;) {
    SendLedger* other = ledgers_.Find(fetching_[position]);
    if (other == nullptr || (other->reads.empty() && other->atomics.empty() && other->local_operations.empty())) {
      if (other != nullptr) other->is_listed_as_fetching = false;
      fetching_.erase(fetching_.begin() + static_cast<ptrdiff_t>(position));
      continue;
    }
    for (const std::deque<uint64_t>* serials : {&other->local_operations, &other->reads, &other->atomics}) {
      if (other == &ledger || (later.sources.empty() && serials != &other->local_operations)) break;
      for (auto serial = serials->rbegin(); serial != serials->rend() && looks++ < kMaxLookAside; ++serial) {
        const Pair pair{*other, other->at(*serial), ledger, later};
        if (UsesChangingKey(pair) || (pair.earlier.signaled && UsesUndeliveredData(pair))) return;
      }
    }
  }
}

}  // namespace wqekit::nic::watch
