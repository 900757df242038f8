#include "nic/watch/receive_ledger.h"

#include "nic/core/report.h"

namespace wqekit::nic::watch {

using Header = ReceiveEntry::Header;

ReceiveLedger::ReceiveLedger(const mlx5::QueuePair& qp)
    : ring_(qp.rings().receive),
      shared_(nullptr),
      header_(qp.rings().has_signatures ? Header::kSignature : Header::kNone) {}

ReceiveLedger::ReceiveLedger(const mlx5::SharedReceiveQueue& srq)
    : ring_(srq.ring()), shared_(&srq), header_(srq.header_bytes() != 0 ? Header::kLink : Header::kNone) {}

void ReceiveLedger::CatchUp(const QueuePair& qp, uint32_t site) {
  for (; oldest_ != ring_.consumed && !waiting_.empty(); ++oldest_) DropOldest();
  oldest_ = ring_.consumed;
  const uint32_t posted = ring_.Waiting();
  if (!has_had_receives_) CheckRecord(qp);
  if (posted <= waiting_.size() || posted > ring_.count) return;
  has_had_receives_ = true;
  while (waiting_.size() < posted) {
    uint32_t slot = oldest_ + static_cast<uint32_t>(waiting_.size());
    // A program may link an entry to the next only when it posts that one, so the link is read now.
    if (shared_ != nullptr) slot = waiting_.empty() ? shared_->head() : shared_->After(waiting_.back().slot);
    Enter(qp, static_cast<uint16_t>(slot), site);
  }
}

// A small count in host order lands in the word's high half, which a card ignores.
void ReceiveLedger::CheckRecord(const QueuePair& qp) {
  uint32_t word;
  if (ring_.count == 0 || ring_.consumed != 0 || !mlx5::ReadRecord(ring_.record, word)) return;
  if (word == 0 || static_cast<uint16_t>(word) != 0 || std::exchange(reported_record_, true)) return;
  Report("receive-record-byte-order").On(qp).Number("word", word).Send();
}

void ReceiveLedger::DropOldest() {
  for (uint32_t left = waiting_.front().buffer_count; left != 0; --left) {
    const Range& host = buffers_.front().host;
    ranges_.erase({host.start, host.length});
    buffers_.pop_front();
  }
  waiting_.pop_front();
}

void ReceiveLedger::Enter(const QueuePair& qp, uint16_t slot, uint32_t site) {
  ReceiveWork work;
  ring_.Read(slot, header_ == Header::kNone ? 0 : mlx5::kOctoword, work);
  const Waiting& receive = waiting_.emplace_back(Waiting{slot, static_cast<uint16_t>(work.segments.size()), site});
  Show(qp, receive, false);
  for (const Segment& segment : work.segments) {
    const Buffer& buffer = buffers_.emplace_back(Buffer::Of(qp.adapter.keys, segment));
    if (buffer.host.length != 0 && (looks_for_overlap_ || overlap.is_set())) CheckOverlap(qp, buffer, receive);
  }
}

// Buffers that overlap in part are a slip. But a program that posts one buffer many times, as benchmarks do, reads none
// of the data, so the report waits until it has had time to show that.
void ReceiveLedger::CheckOverlap(const QueuePair& qp, const Buffer& buffer, const Waiting& receive) {
  const auto [entry, is_new] = ranges_.emplace(buffer.host.start, buffer.host.length);
  if (!is_new) overlap.Cancel();
  looks_for_overlap_ &= is_new;
  if (!looks_for_overlap_) return;
  for (const auto neighbour : {entry == ranges_.begin() ? ranges_.end() : std::prev(entry), std::next(entry)}) {
    if (neighbour == ranges_.end()) continue;
    const Range other{neighbour->first, neighbour->second};
    if (other.start == buffer.host.start || !other.Overlaps(buffer.host)) continue;
    looks_for_overlap_ = false;
    Report report("receives-overlap");
    report.On(qp)
        .Index(receive.slot)
        .Site(receive.site)
        .Wide("address", buffer.named.start)
        .Number("length", buffer.named.length);
    report.Number("shared", std::min(other.end(), buffer.host.end()) - std::max(other.start, buffer.host.start));
    return overlap.Set(report);
  }
}

void ReceiveLedger::CheckOldest(const QueuePair& qp, Regions& regions, std::vector<Filled>& filled) {
  overlap.Send();
  if (waiting_.empty()) return;
  const Waiting& receive = waiting_.front();
  const KeyTable& keys = qp.adapter.keys;
  for (uint32_t position = 0; position < receive.buffer_count; ++position) {
    const Buffer& buffer = buffers_[position];
    const Key* key = keys.FindByIndex(buffer.key);
    if (key == nullptr || key->value != buffer.key || key->is_free) return Show(qp, receive, true);
    filled.push_back({buffer, qp.number, receive.slot, receive.site});
    if (!regions.IsStale(keys, buffer)) continue;
    Report report("stale-registration");
    report.On(qp).Index(receive.slot).Site(receive.site).Key(buffer.key).Text("operation", "receive");
    return report.Wide("address", buffer.named.start).Send();
  }
}

void ReceiveLedger::Show(const QueuePair& qp, const Waiting& receive, bool is_taken) const {
  uint8_t bytes[mlx5::kMaxReceiveWqeBytes];
  const ProtectionDomain* pd = shared_ != nullptr ? shared_->setup.pd.get() : qp.setup.pd.get();
  if (pd == nullptr || !ring_.Copy(receive.slot, bytes)) return;
  const ReceiveEntry entry{bytes, ring_.stride, receive.slot, pd->number, receive.site, header_, is_taken};
  qp.engine.observers.Tell(&Observer::OnReceiveEntry, qp, entry);
}

}  // namespace wqekit::nic::watch
