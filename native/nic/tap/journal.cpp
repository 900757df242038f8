#include "nic/tap/journal.h"

#include <cstring>

#include "nic/core/lasting.h"
#include "nic/nic.h"
#include "nic/tap/events.h"
#include "nic/tap/scribe.h"
#include "nic/watch/watcher.h"

namespace wqekit::nic::tap {
namespace {

constexpr size_t kMaxBytes = 96 << 20;

class Journal final : public Scribe {
 public:
  Journal() : Scribe(false) { WriteEvent(ProcessEvent()); }

  ptrdiff_t Read(uint8_t* buffer, size_t room) {
    if (has_overflowed_) return -1;
    size_t end = read_;
    for (RecordHeader header; end < records_.size(); end += RecordBytes(header.body_bytes)) {
      std::memcpy(&header, &records_[end], sizeof header);
      if (end + RecordBytes(header.body_bytes) - read_ > room) break;
    }
    const size_t bytes = end - read_;
    std::copy_n(records_.data() + std::exchange(read_, end), bytes, buffer);
    if (2 * read_ >= records_.size()) records_.erase(records_.begin(), records_.begin() + std::exchange(read_, 0));
    return static_cast<ptrdiff_t>(bytes);
  }

 private:
  void Write(RecordHeader header, const void* body, size_t bytes) override {
    has_overflowed_ |= records_.size() > kMaxBytes;
    if (has_overflowed_) return;
    header.process = 1;
    header.body_bytes = static_cast<uint16_t>(std::min(bytes, kMaxBodyBytes));
    const size_t start = records_.size();
    records_.resize(start + RecordBytes(header.body_bytes));
    std::memcpy(&records_[start], &header, sizeof header);
    std::memcpy(records_.data() + start + sizeof header, body, header.body_bytes);
  }

  std::vector<uint8_t> records_;
  size_t read_ = 0;
  bool has_overflowed_ = false;
};

std::map<uint32_t, Journal*>& journals() { return Lasting<std::map<uint32_t, Journal*>>(); }
uint32_t journals_opened = 0;

}  // namespace

uint32_t OpenJournal() {
  const DeviceLock lock;
  Engine& engine = Nic::Get().engine;
  watch::Start(engine);
  auto journal = std::make_unique<Journal>();
  engine.Introduce(*journal);
  journals()[++journals_opened] = journal.get();
  engine.observers.Add(std::move(journal));
  return journals_opened;
}

void SettleJournal() {
  const DeviceLock lock;
  Nic& nic = Nic::Get();
  if (!nic.thread.stepped()) nic.engine.RunPass();
  // Some reports wait for a second audit.
  for (int audit = 0; audit < 2; ++audit) nic.engine.observers.Tell(&Observer::OnAudit);
  nic.thread.Wake();
}

ptrdiff_t ReadJournal(uint32_t number, uint8_t* buffer, size_t room) {
  const DeviceLock lock;
  const auto found = journals().find(number);
  return found == journals().end() ? 0 : found->second->Read(buffer, room);
}

void CloseJournal(uint32_t number) {
  const DeviceLock lock;
  const auto entry = journals().extract(number);
  if (!entry) return;
  Engine& engine = Nic::Get().engine;
  engine.observers.Remove(*entry.mapped());
  watch::Stop(engine);
}

}  // namespace wqekit::nic::tap
