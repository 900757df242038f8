#include "nic/watch/lifetime.h"

#include <algorithm>

namespace wqekit::nic::watch {
namespace {

// Who has let go of the target's memory.
enum class Releaser { kPoster, kOtherThread, kOtherProcess };

// Whether the responder's program can learn from `later` that `access` is over.
bool Announces(const Posted& later, const Posted& access, bool is_fenced, Releaser releaser) {
  if (access.request.operation == Operation::kRead && !is_fenced) return false;
  // Within a process we see whether that receive has been polled.
  if (later.takes_receive()) return releaser == Releaser::kOtherProcess;
  // A word that is written for somebody else is probably a flag, and a poll of memory cannot be seen.
  return releaser != Releaser::kPoster && later.is_remote_access() && later.request.operation != Operation::kRead &&
         later.remote_bytes <= kWordBytes;
}

bool Reaches(const Posted& posted, const Request& notice) {
  if (!posted.is_remote_access() || posted.request.rkey != notice.rkey) return false;
  if (posted.request.service == Service::kDcInitiator &&
      (posted.request.destination_qpn != notice.source_qpn || !Names(posted.request.destination, notice.source))) {
    return false;
  }
  const Range unmapped{notice.remote_address, notice.access_key};
  return unmapped.length == 0 || unmapped.Overlaps({posted.request.remote_address, posted.remote_bytes});
}

}  // namespace

// The newest such WQE is the least likely to have been answered, and one report is enough.
void CheckLocalLoss(SendLedger& ledger, const Loss& loss) {
  const bool is_unmapped = loss.unmapped.length != 0;
  for (uint64_t serial = ledger.end() - 1; ledger.has(serial); --serial) {
    Posted& posted = ledger.at(serial);
    for (const std::vector<Buffer>* buffers : {&posted.sources, &posted.targets}) {
      for (const Buffer& buffer : *buffers) {
        if (!loss.Takes(buffer)) continue;
        ledger.ReportTaken(is_unmapped ? "buffer-unmapped" : "key-deregistered", posted, &buffer);
        // What becomes of the memory now is the same mistake.
        for (uint64_t earlier = serial; ledger.has(earlier); --earlier) ledger.at(earlier).has_digest = false;
        return;
      }
    }
  }
}

void CheckArrivals(CompletionView& view, const Adapter& card, const Loss& loss, Ledgers& ledgers) {
  const std::deque<Arrival>& arrivals = view.arrivals.list();
  const auto taken =
      std::find_if(arrivals.rbegin(), arrivals.rend(), [&](const Arrival& one) { return loss.Takes(one.buffer); });
  if (taken == arrivals.rend()) return;
  const Arrival arrival = *taken;
  const QueuePair* receiver = card.queue_pairs.Find(arrival.qpn);
  if (receiver == nullptr || receiver->state() < IBV_QPS_RTR || receiver->state() == IBV_QPS_ERR) return;
  // The sender's completion also shows that the message has arrived.
  SendLedger* sender = ledgers.Find(arrival.sender);
  if (arrival.sender != nullptr && (sender == nullptr || !sender->IsSurelyInFlight(arrival.serial))) return;
  Report report(arrival.sender != nullptr ? "receive-key-lost" : "receive-key-lost-to-peer");
  report.On(*receiver)
      .Index(arrival.slot)
      .Site(arrival.site)
      .Key(loss.key)
      .Number("unmapped", loss.unmapped.length != 0);
  view.arrivals.Suspect(arrival, report);
}

Request NoticeOf(const Key& key, const Range& unmapped, const QueuePair& responder, const Visitor& visitor) {
  Request notice;
  notice.service = Service::kUd;
  notice.operation = Operation::kLocal;
  notice.source = responder.port->address;
  notice.source_qpn = responder.number;
  notice.destination = visitor.address;
  notice.destination_qpn = visitor.qpn;
  notice.rkey = key.value;
  // The lost range, as the requester names it.
  notice.remote_address = unmapped.start - reinterpret_cast<uintptr_t>(key.host) + key.start;
  notice.access_key = unmapped.length;
  return notice;
}

void CheckRemoteLoss(SendLedger& ledger, const Request& notice, std::optional<pthread_t> thread) {
  uint64_t last = ledger.end() - 1;
  while (ledger.has(last) && !Reaches(ledger.at(last), notice)) --last;
  if (ledger.has(last)) ledger.cq.CatchUpWithAll();
  if (!ledger.has(last) || ledger.is_answered(last)) return;
  const Posted& access = ledger.at(last);
  Releaser releaser = Releaser::kOtherProcess;
  if (thread)
    releaser = pthread_equal(*thread, ledger.poster.value_or(*thread)) ? Releaser::kPoster : Releaser::kOtherThread;
  bool is_fenced = false;
  bool will_complete = false;
  for (uint64_t serial = last; ledger.has(serial); ++serial) {
    const Posted& later = ledger.at(serial);
    is_fenced |= serial != last && later.fence == Fence::kFull;
    if (Announces(later, access, is_fenced, releaser)) return;
    will_complete |= later.signaled;
  }
  // With no completion to wait for, the program must have looked at the memory.
  if (!will_complete) return;
  Report report = ledger.About(releaser == Releaser::kPoster ? "remote-key-lost" : "peer-key-lost", access);
  report.Site(access.site).Number("rkey", notice.rkey).Number("peerQpn", notice.source_qpn);
  if (thread && Names(notice.source, ledger.qp.port->address)) report.Key(notice.rkey);
  ledger.Suspect(access, report.Number("unmapped", notice.access_key != 0));
}

}  // namespace wqekit::nic::watch
