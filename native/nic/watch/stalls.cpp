#include "nic/watch/stalls.h"

namespace wqekit::nic::watch {
namespace {

// Null for work that is only slow, or held back on purpose.
const char* CauseOf(const Work& work) {
  if (work.verdict == Verdict::kReceiverNotReady) return "receive";
  if (work.verdict == Verdict::kDropped) return "connection";
  return work.fragments_in_flight != 0 ? "response" : nullptr;
}

}  // namespace

void Stalls::Audit(SendLedger& ledger, Nanoseconds now) {
  const QueuePair& qp = ledger.qp;
  const Work* work = qp.requester.oldest_unfinished();
  const char* cause = work == nullptr ? nullptr : CauseOf(*work);
  uint64_t serial = ledger.begin();
  while (cause != nullptr && ledger.has(serial) && ledger.at(serial).tag != work->tag) ++serial;
  const bool waits = cause != nullptr && ledger.has(serial);

  const auto known = waiting_.find(&qp);
  if (known != waiting_.end() && (!waits || known->second.serial != serial)) {
    waiting_.erase(known);
    Report("wait-over").On(qp).Send();
  }
  if (!waits) return;
  const Posted& posted = ledger.at(serial);
  // A WQE that was first in line has waited since its doorbell.
  const Nanoseconds since =
      waiting_.try_emplace(&qp, Wait{serial, std::max(posted.rung_at, ledger.moved_at)}).first->second.since;
  Report report = ledger.About("wait", posted);
  report.Site(posted.site)
      .Text("cause", cause)
      .Number("qpn", qp.number)
      .Number("peerQpn", work->request.destination_qpn);
  report.Number("ms", (now - std::min(now, since)) / kMillisecond).Send();
}

}  // namespace wqekit::nic::watch
