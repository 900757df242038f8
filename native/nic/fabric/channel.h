// One process's way to another: a ring of requests, a ring of responses, and a socket that tells when the peer is gone.
#pragma once

#include <cstring>

#include "nic/core/link.h"
#include "nic/fabric/ring.h"

namespace wqekit::nic::fabric {

constexpr uint32_t kChannelVersion = 3;
constexpr uint32_t kChannelPayloadBytes = 64 << 10;
constexpr size_t kChannelRingBytes = 1 << 20;
constexpr size_t kChannelBytes = kMappingUnit + 2 * kChannelRingBytes;

// The start of the shared memory. The requester's ring and the responder's follow it.
struct ChannelControl {
  // Whatever ends one kind of sleep also ends those after it.
  enum Sleep : uint32_t { kAwake, kUntilRefusal, kUntilMessage, kUntilRoom };
  struct End {
    RingPositions sent;
    alignas(kCacheLineBytes) std::atomic<uint32_t> sleep;
    // The sleeper's program is polling, so it will probably look again sooner than a wake-up could arrive.
    std::atomic<uint32_t> returns_soon;
  };

  uint32_t version;
  uint32_t requester_node;
  // The responder has opened a channel the other way, and the requester has yet to look for it.
  std::atomic<uint32_t> has_called_back;
  End ends[2];
};

// The front of a record. The payload starts on the next cache line.
template <typename Message>
struct alignas(kCacheLineBytes) RecordHead {
  Message message;
  uint32_t payload_bytes;

  static constexpr size_t RecordBytes(size_t payload) {
    return sizeof(RecordHead) + (payload + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes;
  }
};

class Channel {
 public:
  enum Role { kRequester, kResponder };

  Channel(Role role, Descriptor socket) : role_(role), socket_(std::move(socket)) {}

  // The requester makes the memory and hands it over. False when that fails.
  bool Offer(uint32_t own_node, uint32_t peer_node);
  // The responder takes it up if it has come.
  void TakeOffer();

  Role role() const { return role_; }
  const Descriptor& socket() const { return socket_; }
  uint32_t peer_node() const { return peer_node_; }
  bool is_open() const { return control_ != nullptr; }
  // The peer has broken the protocol.
  bool is_broken() const { return broken_; }

  template <typename Message>
  bool HasRoom(size_t payload_bytes) {
    return outgoing_.Reserve(RecordHead<Message>::RecordBytes(payload_bytes)) != nullptr;
  }

  template <typename Message>
  SendResult Write(const Message& message, Payload payload) {
    using Head = RecordHead<Message>;
    const auto payload_bytes = static_cast<uint32_t>(payload.bytes());
    uint8_t* const record = outgoing_.Reserve(Head::RecordBytes(payload_bytes));
    if (record == nullptr) return SendResult::kBusy;
    const Span target{record + sizeof(Head), payload_bytes};
    if (payload_bytes != 0 && Copy(Payload(target), payload) != CopyResult::kDone) return SendResult::kSourceFault;
    Head head{};
    head.message = message;
    head.payload_bytes = payload_bytes;
    std::memcpy(record, &head, sizeof head);
    outgoing_.Commit(Head::RecordBytes(payload_bytes));
    return SendResult::kSent;
  }

  // Passes each message that has arrived to `take`, until it returns false. Says whether any was taken.
  template <typename Message, typename Take>
  bool Read(Take take) {
    using Head = RecordHead<Message>;
    broken_ |= !incoming_.Refresh();
    bool taken = false;
    while (!broken_ && incoming_.available() != 0) {
      // A private copy, so that what was checked is what is used.
      Head head;
      std::memcpy(&head, incoming_.next(), sizeof head);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      const size_t bytes = Head::RecordBytes(head.payload_bytes);
      broken_ = head.payload_bytes > kChannelPayloadBytes || bytes > incoming_.available();
      const Span payload{incoming_.next() + sizeof head, head.payload_bytes};
      if (broken_ || !take(head.message, Payload(payload))) break;
      incoming_.Consume(bytes);
      taken = true;
    }
    return taken;
  }

  // Wakes the peer if it sleeps for at least this reason: one that waits for room also takes messages.
  void WakePeer(ChannelControl::Sleep reason);
  // Look at the rings again after announcing sleep, since the peer may have acted just before.
  void AnnounceSleep(ChannelControl::Sleep reason, bool returns_soon);
  void AnnounceCallBack() { control_->has_called_back = 1; }
  bool TakeCallBack() { return control_->has_called_back.load() != 0 && control_->has_called_back.exchange(0) != 0; }
  bool is_nearly_full() { return incoming_.Refresh() && incoming_.available() > kChannelRingBytes / 4 * 3; }
  bool has_unread() { return !incoming_.Refresh() || incoming_.available() != 0; }

  // The fabric's name for it.
  uint64_t id = 0;

 private:
  bool Map(const Descriptor& memory);

  const Role role_;
  const Descriptor socket_;
  Mapping control_mapping_;
  ChannelControl* control_ = nullptr;
  RingWriter outgoing_;
  RingReader incoming_;
  uint32_t peer_node_ = 0;
  bool broken_ = false;
};

}  // namespace wqekit::nic::fabric
