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

void Stalls::NoteProgress() {
  for (auto wait = waiting_.begin(); wait != waiting_.end();) {
    const Work* work = wait->first->requester.oldest_unfinished();
    const bool is_over = work == nullptr || work->tag != wait->second.tag;
    if (is_over) Report("wait-over").On(*wait->first).Send();
    wait = is_over ? waiting_.erase(wait) : std::next(wait);
  }
}

void Stalls::CheckRefusal(SendLedger& ledger, uint32_t site) {
  const uint64_t count = ledger.end() - ledger.begin();
  if (count == 0 || count < ledger.qp.setup.capacity.max_send_wr || ledger.was_reported_full) return;
  for (uint64_t serial = ledger.end() - 1; ledger.has(serial); --serial) {
    if (ledger.at(serial).signaled) return;
  }
  ledger.was_reported_full = true;
  Report("full-of-unsignaled").On(ledger.qp).Site(site).Number("qpn", ledger.qp.number).Number("count", count).Send();
}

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
      waiting_.try_emplace(&qp, Wait{serial, posted.tag, std::max(posted.rung_at, ledger.moved_at)})
          .first->second.since;
  Report report = ledger.About("wait", posted);
  report.Site(posted.site)
      .Text("cause", cause)
      .Number("qpn", qp.number)
      .Number("peerQpn", work->request.destination_qpn);
  report.Number("ms", (now - std::min(now, since)) / kMillisecond).Send();
}

}  // namespace wqekit::nic::watch
