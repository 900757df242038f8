// The WQEs of one send queue that are still the card's, as far as the program can know: from their doorbell until it
// has seen a completion that covers them. This device finishes at once, but a card may use a WQE for all that time.
#pragma once

#include <pthread.h>

#include <deque>
#include <optional>

#include "nic/core/report.h"
#include "nic/mlx5/queue_pair.h"
#include "nic/watch/memory.h"
#include "nic/watch/pending_report.h"

namespace wqekit::nic::watch {

class CompletionView;

constexpr uint32_t kWordBytes = 8;

struct Posted : WorkState {
  // Counts WQEs, and is not used twice in a process.
  uint64_t serial;
  uint32_t blocks;
  Nanoseconds rung_at;
  uint32_t remote_bytes;
  // The index of the key that a UMR changes.
  uint32_t changed_key;
  // What the card reads, and what it writes.
  std::vector<Buffer> sources;
  std::vector<Buffer> targets;
  // Of the sources at the doorbell, and the stamp of Placements then.
  uint64_t digest;
  uint64_t digested_at;
  bool has_digest;
  bool is_slot_watched;
  // It is one of a run of plain WRITEs from one place to one place. A repeat also has the bytes of the one before or
  // after.
  bool is_rewrite;
  bool is_repeat;

  bool is_remote_access() const {
    return request.operation != Operation::kSend && request.operation != Operation::kLocal && remote_bytes != 0;
  }
  bool takes_receive() const { return request.operation == Operation::kSend || (request.flags & Request::kImmediate); }
  const char* name() const;
};

class SendLedger {
 public:
  SendLedger(const mlx5::QueuePair& owner, CompletionView& completions, const Placements& placements);

  // Reads and enters the WQE at `counter`, of the `available` blocks that were rung.
  Posted& Enter(uint16_t counter, uint32_t available, uint32_t site);
  // A CQE that covers the WQEs before the serial `end` is about to be there to read. With `may_go_unseen`, nothing will
  // tell when it is, so this is the last moment at which they must be unchanged.
  void Complete(uint64_t end, bool may_go_unseen);
  // The serial after the WQE at `counter`.
  uint64_t After(uint32_t counter);
  // Looks for changes to the WQEs before `end`.
  void Inspect(uint64_t end) { Inspect(first_, end); }
  // Something has come back which may tell the program that the WQEs before `end` have arrived. With `proven`,
  // the program has not seen it yet.
  void Answer(uint64_t end, bool proven);
  // The program may know that the WQEs before `end` are complete. With `proven`, it did not until now.
  void Retire(uint64_t end, bool proven);

  // Sends a report that is true only if the program has not seen `posted` complete. If that is not known yet, the
  // report waits for proof.
  // With `needs_completion` it also waits for that completion, and is dropped if the queue is shut down without it.
  void Suspect(const Posted& posted, const Report& report, bool needs_completion = false);
  bool IsSurelyInFlight(uint64_t serial);
  // A report on `posted`, with the facts that all such reports have.
  Report About(const char* name, const Posted& posted) const;
  // Reports that the program took something from under `posted`: by `name`, or by `name-after-reply` if it had grounds
  // to think that the message had arrived.
  void ReportTaken(const std::string& name, const Posted& posted, const Buffer* buffer = nullptr, uint32_t site = 0);

  uint64_t begin() const { return first_; }
  uint64_t end() const { return next_; }
  bool has(uint64_t serial) const { return serial >= first_ && serial < next_; }
  bool is_answered(uint64_t serial) const { return serial < answered_; }
  Posted& at(uint64_t serial) { return entries_[serial & (entries_.size() - 1)]; }

  const mlx5::QueuePair& qp;
  CompletionView& cq;
  // The serials of work that later work may pass, back to the last fence.
  std::deque<uint64_t> reads, atomics, local_operations;
  // It has posted a WAIT, which holds later WQEs back until a moment that only the program knows.
  bool has_waits = false;
  // A change that the next WRITE may show to be harmless.
  PendingReport end_mark;
  bool awaits_answer = false;
  bool is_listed_as_fetching = false;
  bool was_reported_full = false;
  // The program's thread that last rang, if that is known.
  std::optional<pthread_t> poster;
  // When a WQE last left the device.
  Nanoseconds moved_at = 0;

 private:
  struct Suspicion {
    uint64_t serial;
    bool needs_proof;
    Report report;
  };

  Posted& Append();
  void CompareWithLastWrite(Posted& posted);
  void Inspect(uint64_t begin, uint64_t end);
  void MakeRoom(uint16_t counter, uint32_t blocks, uint32_t site);
  // Says whether the slot holds a new WQE.
  bool CheckFreshness(const Work& work, uint32_t site);
  void TakeBuffers(Work& work, Posted& posted) const;
  void CompareWithRecent(const Posted& posted);
  void ReportChangedSource(Posted& posted, uint64_t digest);
  void SuspectEndMark(const Posted& posted, uint64_t digest);
  Report AboutTaken(const std::string& name, const Posted& posted, const Buffer* buffer, uint32_t site) const;
  bool HasSlotChanged(const Posted& posted) const;

  const Placements& placements_;
  // A ring whose size is a power of two. Its entries are reused, with their vectors.
  std::vector<Posted> entries_;
  uint64_t first_;
  uint64_t next_;
  // WQEs before these serials have a CQE, and an answer.
  uint64_t completed_;
  uint64_t answered_;
  uint64_t found_ = 0;
  // A digest of each block of the send ring as it was last rung.
  std::vector<uint64_t> slots_;
  uint32_t right_indexes_in_a_row_ = 0;
  // The local and remote addresses of the last plain WRITE, and its digest.
  std::pair<uint64_t, uint64_t> last_write_;
  uint64_t last_write_digest_ = 0;
  std::deque<Suspicion> suspicions_;
};

}  // namespace wqekit::nic::watch
