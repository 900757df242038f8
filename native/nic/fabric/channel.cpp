#include "nic/fabric/channel.h"

#include <cerrno>

#include "nic/core/clock.h"
#include "nic/fabric/local_socket.h"

namespace wqekit::nic::fabric {

bool Channel::Offer(uint32_t own_node, uint32_t peer_node) {
  const Descriptor memory = CreateSharedMemory("wqekit-fabric", kChannelBytes);
  if (!memory.valid() || !Map(memory)) return false;
  control_->version = kChannelVersion;
  control_->requester_node = own_node;
  peer_node_ = peer_node;
  return SendMemory(socket_, memory);
}

void Channel::TakeOffer() {
  const Descriptor memory = ReceiveMemory(socket_);
  if (!memory.valid() && errno == EAGAIN) return;
  broken_ = !IsSharedMemory(memory, kChannelBytes) || !Map(memory) || control_->version != kChannelVersion;
  if (!broken_) peer_node_ = control_->requester_node;
}

bool Channel::Map(const Descriptor& memory) {
  control_mapping_ = Mapping(memory, 0, kMappingUnit);
  auto* const control = reinterpret_cast<ChannelControl*>(control_mapping_.data());
  if (control == nullptr) return false;
  const int peer = 1 - role_;
  outgoing_ =
      RingWriter(control->ends[role_].sent, memory, kMappingUnit + role_ * kChannelRingBytes, kChannelRingBytes);
  incoming_ = RingReader(control->ends[peer].sent, memory, kMappingUnit + peer * kChannelRingBytes, kChannelRingBytes);
  if (outgoing_.valid() && incoming_.valid()) control_ = control;
  return is_open();
}

// One side moves a position and then reads `sleep`; the other sets `sleep` and then reads the position. With a full
// barrier in the middle of each, one of them sees the other. An atomic update is such a barrier.
void Channel::WakePeer(ChannelControl::Sleep reason) {
  constexpr Nanoseconds kGrace = 2 * kMicrosecond;
  ChannelControl::End& peer = control_->ends[1 - role_];
  if (peer.sleep.fetch_or(0) < reason) return;
  if (peer.returns_soon.load(std::memory_order_relaxed)) {
    for (const Nanoseconds end = Now() + kGrace; Now() < end;) {
      if (peer.sleep.load() == ChannelControl::kAwake) return;
    }
  }
  if (peer.sleep.exchange(ChannelControl::kAwake) != ChannelControl::kAwake) SendWakeUp(socket_);
}

void Channel::AnnounceSleep(ChannelControl::Sleep reason, bool returns_soon) {
  ChannelControl::End& own = control_->ends[role_];
  if (own.returns_soon.load(std::memory_order_relaxed) != returns_soon) own.returns_soon.store(returns_soon);
  if (own.sleep.load() != reason) own.sleep.exchange(reason);
}

}  // namespace wqekit::nic::fabric
