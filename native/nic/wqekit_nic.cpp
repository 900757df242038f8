#include "nic/wqekit_nic.h"

#include <cstring>

#include "nic/core/unmodelled.h"
#include "nic/nic.h"
#include "nic/schedule/start.h"

using namespace wqekit::nic;

namespace {

Card& CardNamed(const char* name) {
  Card* card = name == nullptr ? nullptr : Nic::Get().FindCard(name);
  if (card == nullptr) Fail(ENODEV);
  return *card;
}

}  // namespace

int wqekit_nic_configure(const char* name, const char* value) {
  if (name == nullptr || value == nullptr) return EINVAL;
  return ErrorUnderLock([&] { Nic::Get().Configure(name, value); });
}

int wqekit_nic_add_card(const char* name) {
  if (name == nullptr) return EINVAL;
  return ErrorUnderLock([&] { Nic::Get().AddCard(name); });
}

int wqekit_nic_is_stepped(void) {
  const DeviceLock lock;
  return Nic::Get().Setting("mode") == "stepped";
}

uint64_t wqekit_nic_step(unsigned flags) {
  const DeviceLock lock;
  return Nic::Get().engine.Step({(flags & WQEKIT_NIC_STEP_DISCARD) != 0, (flags & WQEKIT_NIC_STEP_EXHAUST_RETRIES) != 0,
                                 (flags & WQEKIT_NIC_STEP_ONCE) != 0});
}

uint64_t wqekit_nic_time(void) {
  const DeviceLock lock;
  return Nic::Get().engine.clock.Now();
}

size_t wqekit_nic_read_journal(char* buffer, size_t room) {
  const DeviceLock lock;
  const std::string_view text = schedule::JournalText(Nic::Get());
  text.copy(buffer, room);
  return text.size();
}

void wqekit_nic_capture_frames(int enabled) {
  const DeviceLock lock;
  Nic::Get().engine.wire.SetCapturing(enabled != 0);
}

size_t wqekit_nic_take_frame(uint8_t* buffer, size_t room) {
  const DeviceLock lock;
  Wire& wire = Nic::Get().engine.wire;
  const Frame* frame = wire.oldest_captured();
  if (frame == nullptr) return 0;
  const size_t bytes = frame->size();
  if (bytes > room) return bytes;
  std::memcpy(buffer, frame->data(), bytes);
  wire.DropOldestCaptured();
  return bytes;
}

int wqekit_nic_met_unmodelled_wqe(const char* card, uint32_t qpn) {
  bool has_met = false;
  ErrorUnderLock([&] {
    const QueuePair* qp = CardNamed(card).queue_pairs.Find(qpn);
    has_met = qp != nullptr && MetUnmodelled(*qp);
  });
  return has_met;
}

int wqekit_nic_preset_queue_pair(const char* card, uint32_t qpn, uint32_t send, uint32_t receive) {
  return ErrorUnderLock([&] {
    QueuePair* qp = CardNamed(card).queue_pairs.Find(qpn);
    if (qp == nullptr) Fail(ENOENT);
    Require(qp->PresetCounters(send, receive), EBUSY);
  });
}

int wqekit_nic_preset_completion_queue(const char* card, uint32_t cqn, uint32_t produced) {
  return ErrorUnderLock([&] {
    CompletionQueue* cq = CardNamed(card).completion_queues.Find(cqn);
    if (cq == nullptr) Fail(ENOENT);
    Require(cq->PresetCounter(produced), EOPNOTSUPP);
  });
}
