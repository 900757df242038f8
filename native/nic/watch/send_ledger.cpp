#include "nic/watch/send_ledger.h"

#include <algorithm>

#include "nic/core/ordering.h"
#include "nic/watch/completion_view.h"

namespace wqekit::nic::watch {
namespace {

using mlx5::kBlockBytes;

constexpr size_t kMaxSuspicions = 64;
// How far back a new WQE is compared with earlier ones that send the same buffer.
constexpr uint64_t kRecentWqes = 8;
constexpr int kSerialBits = 40;
constexpr int kByteBits = 8;

// Zero if a source has gone. The low byte is the message's last, so that a change to that alone can be told.
uint64_t DigestOf(const std::vector<Buffer>& sources) {
  uint64_t digest = 1;
  const bool read = Guarded([&] {
    for (const Buffer& source : sources) {
      if (source.host.length == 0) continue;
      const uint8_t* const bytes = HostPointer(source.host.start);
      const uint64_t others = Digest(bytes, source.host.length - 1, digest);
      digest = others << kByteBits | PeekByte(bytes + source.host.length - 1);
    }
  });
  return read ? digest : 0;
}

bool HaveSameSources(const Posted& one, const Posted& other) {
  return std::equal(one.sources.begin(), one.sources.end(), other.sources.begin(), other.sources.end(),
                    [](const Buffer& first, const Buffer& second) { return first.host == second.host; });
}

std::pair<uint64_t, uint64_t> PlacesOf(const Posted& write) {
  return {write.sources.front().host.start, write.request.remote_address};
}

uint64_t NewSerialBase() {
  static uint64_t ledgers = 0;
  return ++ledgers << kSerialBits;
}

}  // namespace

const char* Posted::name() const {
  if (request.operation == Operation::kSend) return "SEND";
  if (request.operation == Operation::kWrite) return "WRITE";
  if (request.operation == Operation::kRead) return "READ";
  if (IsAtomic(request.operation)) return "atomic";
  return local == Local::kCopy ? "copy" : local == Local::kKeyChange ? "UMR" : "WQE";
}

SendLedger::SendLedger(const mlx5::QueuePair& owner, CompletionView& completions, const Placements& placements)
    : qp(owner),
      cq(completions),
      placements_(placements),
      entries_(1),
      first_(NewSerialBase()),
      next_(first_),
      completed_(first_),
      answered_(first_) {}

Posted& SendLedger::Enter(uint16_t counter, uint32_t available, uint32_t site) {
  Work work;
  work.request.service = qp.service();
  const uint32_t blocks = qp.ReadWqe(counter, available, work);
  has_waits |= work.opcode == mlx5::kOpcodeWait;
  MakeRoom(counter, blocks, site);
  // libibverbs never writes a slot that is in use, nor rings for one that it has not written.
  bool is_slot_watched = false;
  if (!qp.posts_through_library) {
    slots_.resize(qp.rings().send_block_count);
    // That a stale slot is written later is the same mistake.
    is_slot_watched = CheckFreshness(work, site) && !has_waits;
    for (uint32_t block = 0; block < blocks; ++block) {
      slots_[(counter + block) & (slots_.size() - 1)] = Digest(work.wqe + block * kBlockBytes, kBlockBytes);
    }
  }

  Posted& posted = Append();
  static_cast<WorkState&>(posted) = work;
  posted.blocks = blocks;
  posted.site = site;
  posted.is_slot_watched = is_slot_watched;
  TakeBuffers(work, posted);
  posted.digested_at = placements_.stamp();
  posted.digest = posted.sources.empty() || has_waits ? 0 : DigestOf(posted.sources);
  posted.has_digest = posted.digest != 0;
  CompareWithLastWrite(posted);
  if (posted.has_digest) CompareWithRecent(posted);
  return posted;
}

Posted& SendLedger::Append() {
  if (next_ - first_ == entries_.size()) {
    std::vector<Posted> larger(2 * entries_.size());
    for (uint64_t serial = first_; serial < next_; ++serial)
      larger[serial & (larger.size() - 1)] = std::move(at(serial));
    entries_.swap(larger);
  }
  Posted& posted = at(next_);
  posted.serial = next_++;
  return posted;
}

void SendLedger::CompareWithLastWrite(Posted& posted) {
  posted.is_rewrite = posted.is_repeat = false;
  if (!IsPlainWrite(posted) || posted.sources.size() != 1) return;
  const auto places = PlacesOf(posted);
  posted.is_rewrite = std::exchange(last_write_, places) == places;
  posted.is_repeat = std::exchange(last_write_digest_, posted.digest) == posted.digest && posted.is_rewrite;
  if (posted.is_rewrite) end_mark.Cancel();
  end_mark.Send();
}

void SendLedger::TakeBuffers(Work& work, Posted& posted) const {
  posted.sources.clear();
  posted.targets.clear();
  posted.remote_bytes = 0;
  if (work.status != IBV_WC_SUCCESS) {
    posted.request.operation = Operation::kLocal;
    posted.local = Local::kOther;
    return;
  }
  const KeyTable& keys = qp.adapter.keys;
  posted.remote_bytes = static_cast<uint32_t>(work.segments.bytes());
  std::vector<Buffer>& buffers = Fetches(work.request.operation) ? posted.targets : posted.sources;
  for (const Segment& segment : work.segments) {
    if (segment.inline_data == nullptr) buffers.push_back(Buffer::Of(keys, segment));
  }
  if (work.local == Local::kOther) return;
  mlx5::WqeReader reader(work);
  posted.changed_key = mlx5::TakeControl(reader).immediate >> kKeyIndexShift;
  // A copy has its metadata, its source and its target.
  mlx5_wqe_data_seg pointers[3];
  if (work.local != Local::kCopy || !reader.Take(pointers, sizeof pointers)) return;
  posted.sources.push_back(Buffer::Of(keys, mlx5::PointerOf(pointers[1])));
  posted.targets.push_back(Buffer::Of(keys, mlx5::PointerOf(pointers[2])));
}

void SendLedger::MakeRoom(uint16_t counter, uint32_t blocks, uint32_t site) {
  const auto is_overwritten = [&] {
    return has(first_) && static_cast<uint16_t>(counter - at(first_).tag) + blocks > qp.rings().send_block_count;
  };
  if (!is_overwritten()) return;
  cq.CatchUp();
  if (is_overwritten() && !qp.posts_through_library) ReportTaken("slot-reused", at(first_), nullptr, site);
  while (is_overwritten()) Retire(first_ + 1, false);
}

// A program whose indexes are always wrong may well post the same bytes on each lap, so it gets the benefit of the
// doubt.
bool SendLedger::CheckFreshness(const Work& work, uint32_t site) {
  mlx5_wqe_ctrl_seg control;
  std::memcpy(&control, work.wqe, sizeof control);
  const bool is_index_right = mlx5::ControlOf(control).index == work.tag;
  const char* name = nullptr;
  if (control.opmod_idx_opcode == 0 && control.qpn_ds == 0) {
    name = "slot-never-written";
  } else if (!is_index_right && right_indexes_in_a_row_ > 1 &&
             slots_[work.tag & (slots_.size() - 1)] == Digest(work.wqe, kBlockBytes)) {
    name = "slot-lap-old";
  }
  if (name == nullptr) {
    right_indexes_in_a_row_ = is_index_right ? std::min(right_indexes_in_a_row_ + 1, 2u) : 0;
    return true;
  }
  Report(name).On(qp).Index(work.tag).Site(site).Number("index", work.tag).Number("blocks", slots_.size()).Send();
  return false;
}

// Names the guilty post when a buffer is filled and sent again, and costs no second look at the memory.
void SendLedger::CompareWithRecent(const Posted& posted) {
  for (uint64_t serial = posted.serial - 1; has(serial) && posted.serial - serial <= kRecentWqes; --serial) {
    Posted& earlier = at(serial);
    if (!HaveSameSources(earlier, posted)) continue;
    earlier.is_rewrite |= posted.is_rewrite && IsPlainWrite(earlier);
    earlier.is_repeat |= posted.is_repeat && IsPlainWrite(earlier);
    if (earlier.has_digest && earlier.digest != posted.digest) ReportChangedSource(earlier, posted.digest);
    return;
  }
}

void SendLedger::ReportChangedSource(Posted& posted, uint64_t digest) {
  posted.has_digest = false;
  for (const Buffer& source : posted.sources) {
    if (placements_.MayExplain(source.host, posted.digested_at)) return;
  }
  const bool is_last_byte = (digest ^ posted.digest) >> kByteBits == 0;
  if (IsPlainWrite(posted) && posted.sources.size() == 1 && (posted.is_repeat || is_last_byte))
    return SuspectEndMark(posted, digest);
  const bool is_counter = posted.is_rewrite && posted.remote_bytes <= kWordBytes;
  if (is_counter) return Suspect(posted, About("counter-changed", posted).Site(posted.site));
  ReportTaken("source-changed", posted, posted.sources.size() == 1 ? &posted.sources.front() : nullptr);
}

// A benchmark writes one buffer to one place over and over, and marks the end in it. The mark may come early and do no
// harm, provided that the same WRITE is then posted again.
void SendLedger::SuspectEndMark(const Posted& posted, uint64_t digest) {
  const bool is_replaced = last_write_ == PlacesOf(posted) && last_write_digest_ == digest;
  if (is_replaced || is_answered(posted.serial) || !IsSurelyInFlight(posted.serial)) return;
  end_mark.Set(AboutTaken("source-changed", posted, &posted.sources.front(), 0));
}

bool SendLedger::HasSlotChanged(const Posted& posted) const {
  bool changed = false;
  Guarded([&] {
    for (uint32_t block = 0; block < posted.blocks; ++block) {
      const size_t slot = (posted.tag + block) & (slots_.size() - 1);
      changed |= slots_[slot] != Digest(qp.rings().send_blocks + slot * kBlockBytes, kBlockBytes);
    }
  });
  return changed;
}

void SendLedger::Complete(uint64_t end, bool may_go_unseen) {
  if (may_go_unseen) Inspect(std::max(first_, completed_), end);
  completed_ = std::max(completed_, end);
}

void SendLedger::Answer(uint64_t end, bool proven) {
  if (proven) Inspect(std::max(first_, answered_), end);
  answered_ = std::max(answered_, end);
}

void SendLedger::Inspect(uint64_t begin, uint64_t end) {
  // Benchmarks send one buffer again and again.
  const Posted* digested = nullptr;
  uint64_t digest = 0;
  for (uint64_t serial = begin; serial < std::min(end, next_); ++serial) {
    Posted& posted = at(serial);
    if (posted.is_slot_watched && HasSlotChanged(posted)) {
      posted.is_slot_watched = false;
      ReportTaken("slot-changed", posted);
    }
    if (!posted.has_digest) continue;
    if (digested == nullptr || !HaveSameSources(*digested, posted)) digest = DigestOf(posted.sources);
    digested = &posted;
    if (digest != 0 && digest != posted.digest) ReportChangedSource(posted, digest);
  }
}

uint64_t SendLedger::After(uint32_t counter) {
  // WQEs run in order, so the search goes on from where the last one ended.
  found_ = std::max(found_, first_);
  while (found_ > first_ && static_cast<int16_t>(counter - at(found_ - 1).tag) < 0) --found_;
  while (has(found_) && static_cast<int16_t>(counter - at(found_).tag) >= 0) ++found_;
  return found_;
}

void SendLedger::Retire(uint64_t end, bool proven) {
  first_ = std::clamp(end, first_, next_);
  for (auto suspicion = suspicions_.begin(); suspicion != suspicions_.end();) {
    if (suspicion->serial < first_ && (proven || !suspicion->needs_proof)) suspicion->report.Send();
    suspicion = suspicion->serial < first_ ? suspicions_.erase(suspicion) : suspicion + 1;
  }
  for (std::deque<uint64_t>* serials : {&reads, &atomics, &local_operations}) {
    while (!serials->empty() && serials->front() < first_) serials->pop_front();
  }
}

bool SendLedger::IsSurelyInFlight(uint64_t serial) {
  cq.CatchUp();
  return has(serial) && (serial >= completed_ || cq.poller() == CompletionView::Poller::kLibrary);
}

void SendLedger::Suspect(const Posted& posted, const Report& report, bool needs_completion) {
  const bool is_sure = IsSurelyInFlight(posted.serial);
  if (is_sure && !needs_completion) return report.Send();
  if (has(posted.serial) && suspicions_.size() < kMaxSuspicions)
    suspicions_.push_back({posted.serial, !is_sure, report});
}

Report SendLedger::About(const char* name, const Posted& posted) const {
  Report report(name);
  report.On(qp).Index(posted.tag).Text("operation", posted.name());
  return report;
}

Report SendLedger::AboutTaken(const std::string& name, const Posted& posted, const Buffer* buffer,
                              uint32_t site) const {
  Report report = About(name.c_str(), posted);
  report.Site(site != 0 ? site : posted.site).Number("signaled", posted.signaled);
  if (buffer != nullptr)
    report.Key(buffer->key).Wide("address", buffer->named.start).Number("length", buffer->named.length);
  return report;
}

void SendLedger::ReportTaken(const std::string& name, const Posted& posted, const Buffer* buffer, uint32_t site) {
  cq.CatchUpWithAll();
  const bool answered = is_answered(posted.serial);
  // Only a reliable transport sends anything a second time.
  if (answered && !IsReliable(qp.service())) return;
  const bool is_past = answered && posted.request.operation != Operation::kLocal && posted.targets.empty();
  // A program that has had its reply and is shutting down loses nothing if the card fails now.
  Suspect(posted, AboutTaken(is_past ? name + "-after-reply" : name, posted, buffer, site), is_past);
}

}  // namespace wqekit::nic::watch
