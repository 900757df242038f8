#pragma once

#include <infiniband/mlx5dv.h>

#include <set>
#include <vector>

#include "nic/core/queue_pair.h"
#include "nic/mlx5/doorbell_page.h"

namespace wqekit::nic::mlx5 {

class CompletionQueue : public nic::CompletionQueue {
 public:
  struct Ring {
    uint8_t* entries;
    uint32_t count;
    uint32_t entry_bytes;
  };

  // Checks what the library asked for. It counts one entry fewer than the ring has.
  static Ring RingAt(uint64_t address, uint32_t usable_entries, uint32_t entry_bytes);

  struct Setup {
    Ring ring{};
    uint32_t* record = nullptr;
    bool ignores_overrun = false;
    bool has_timestamps = false;
    // libmlx5 gives a ring whole pages.
    bool owns_last_page = false;
    // Every entry goes into the ring's first slot.
    bool is_collapsed = false;
    // Null for a queue that cannot be armed.
    Dependency<DoorbellPage> page;
  };

  CompletionQueue(Adapter& adapter, Setup setup);
  ~CompletionQueue() override;

  bool CompleteSend(const nic::QueuePair& qp, const Work& work) override;
  bool CompleteReceive(const nic::QueuePair& qp, const ReceiveCompletion& completion) override;
  void TakeArming() override;
  bool PresetCounter(uint32_t produced) override;

  // How much of a message fits inside one entry.
  uint32_t data_room() const { return ring_.entry_bytes / 2; }
  uint32_t entries() const { return ring_.count; }
  // How many entries have been written, and how many the consumer record says have been read.
  uint32_t produced() const { return produced_; }
  uint32_t consumed() const;
  bool is_armed() const { return arming_ != Arming::kNone; }
  // The pages that hold the ring, or nothing if they may hold more.
  Span own_pages() const;
  // Between these two, entries are made and announced as ever, but stay out of the ring.
  void Withhold() { withholds_ = true; }
  void WriteWithheld();
  void Resize(Ring ring);
  // Call it once the queue's events have somewhere to go.
  void ListenForArming();
  // For a WAIT: whether the entry with this index has been written. If not, the next one gives `waiter` a turn.
  bool HasWritten(uint32_t index, const nic::QueuePair& waiter);
  // Some queue on the page was armed, perhaps this one.
  void OnArmDoorbell();

 private:
  // The second half of a 128-byte entry is the whole of a 64-byte one.
  struct Entry {
    uint8_t data[64];
    mlx5_cqe64 cqe;
  };
  enum class Arming { kNone, kSolicited, kAny };

  void PutData(Entry& entry, const uint8_t* data, uint32_t bytes) const;
  bool Publish(const nic::QueuePair& qp, Entry& entry, bool solicited);
  void Seal(mlx5_cqe64& cqe) const;
  bool Store(const Entry& entry);
  void Write(uint8_t* slot, const Entry& entry) const;
  uint32_t Unconsumed(uint32_t consumed) const;
  bool ReadArming(uint32_t& word);
  void Notify();

  Ring ring_;
  uint32_t* const record_;
  const bool ignores_overrun_;
  const bool has_timestamps_;
  const bool owns_last_page_;
  const bool is_collapsed_;
  const Dependency<DoorbellPage> page_;
  bool listens_ = false;
  // By number, since they may be destroyed while they wait.
  std::set<uint32_t> waiters_;
  uint32_t produced_ = 0;
  // The consumer's counter when it was last read. It is read again only when the ring seems full.
  uint32_t consumed_ = 0;
  // How many entries have followed the last solicited one.
  uint32_t since_solicited_ = UINT32_MAX;
  // And the last event.
  uint64_t since_event_ = 0;
  uint32_t events_sent_ = 0;
  Arming arming_ = Arming::kNone;
  bool broken_ = false;
  bool withholds_ = false;
  // With their slots.
  std::vector<std::pair<uint8_t*, Entry>> withheld_;
};

}  // namespace wqekit::nic::mlx5
