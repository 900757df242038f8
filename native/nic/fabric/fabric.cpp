#include "nic/fabric/fabric.h"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "nic/fabric/local_socket.h"

namespace wqekit::nic::fabric {
namespace {

// Messages travel through memory. While they flow, sockets only bring new peers and deaths, which can wait this long.
constexpr Nanoseconds kSocketCheckInterval = 200 * kMicrosecond;
// Less than a newcomer takes to open its card and steer frames to a queue.
constexpr Nanoseconds kMembersLifetime = 200 * kMicrosecond;
constexpr int kEventsPerCheck = 64;
constexpr uint64_t kListenerId = 0;

}  // namespace

std::string NodeSocketName(const std::string& fabric, uint32_t node) { return fabric + "/" + std::to_string(node); }

std::unique_ptr<Fabric> Fabric::Join(Engine& engine, const std::string& name) {
  std::unique_ptr<Fabric> fabric(new Fabric(engine, name));
  return fabric->Listen() ? std::move(fabric) : nullptr;
}

bool Fabric::Listen() {
  // Starting from the process id keeps a newcomer off the address of a peer that has just died.
  const auto first = static_cast<uint32_t>(getpid());
  for (uint32_t attempt = 0; attempt < kMaxNode && !listener_.valid(); ++attempt) {
    node_ = 1 + (first + attempt) % kMaxNode;
    listener_ = ListenLocally(NodeSocketName(name_, node_));
    if (!listener_.valid() && errno != EADDRINUSE) return false;
  }
  if (!listener_.valid()) return false;
  epoll_ = Descriptor::Hidden(epoll_create1(EPOLL_CLOEXEC));
  // Edges only: a caller that cannot be accepted, for want of a descriptor, must not keep the device spinning.
  return epoll_.valid() && Watch(listener_, EPOLLIN | EPOLLET, kListenerId);
}

void Fabric::Abandon() {
  called_.clear();
  channels_.clear();
  listener_ = Descriptor();
  epoll_ = Descriptor();
}

bool Fabric::Watch(const Descriptor& descriptor, uint32_t events, uint64_t id) const {
  epoll_event event{};
  event.events = events;
  event.data.u64 = id;
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor.get(), &event) == 0;
}

Channel* Fabric::Add(std::unique_ptr<Channel> channel) {
  channel->id = ++last_id_;
  if (!Watch(channel->socket(), EPOLLIN, channel->id)) return nullptr;
  return (channels_[last_id_] = std::move(channel)).get();
}

Channel* Fabric::Call(uint32_t node) {
  Descriptor socket = ConnectLocally(NodeSocketName(name_, node));
  if (!socket.valid()) return nullptr;
  auto offered = std::make_unique<Channel>(Channel::kRequester, std::move(socket));
  Channel* channel = offered->Offer(node_, node) ? Add(std::move(offered)) : nullptr;
  if (channel == nullptr) return nullptr;
  for (const auto& [id, other] : channels_) {
    if (other->is_open() && other->role() == Channel::kResponder && other->peer_node() == node)
      other->AnnounceCallBack();
  }
  return called_[node] = channel;
}

SendResult Fabric::Send(const Request& request, Payload payload) {
  return SendTo(NodeOf(request.destination), request, payload);
}

void Fabric::Broadcast(const Request& request, Payload frame) {
  if (engine_.clock.stopped() || engine_.clock.Now() >= members_expiry_) ListMembers();
  for (const uint32_t node : members_) SendTo(node, request, frame);
}

void Fabric::ListMembers() {
  const Nanoseconds start = engine_.clock.Now();
  members_.clear();
  for (const std::string& number : ListenersUnder(name_ + "/")) {
    const auto node = static_cast<uint32_t>(std::strtoul(number.c_str(), nullptr, 10));
    if (node != node_) members_.push_back(node);
  }
  const Nanoseconds end = engine_.clock.Now();
  members_expiry_ = end + std::max(kMembersLifetime, end - start);
}

SendResult Fabric::SendTo(uint32_t node, const Request& request, Payload payload) {
  if (node == 0 || node > kMaxNode || !epoll_.valid()) return SendResult::kUnreachable;
  const auto known = called_.find(node);
  Channel* channel = known != called_.end() ? known->second : Call(node);
  if (channel == nullptr) return errno == EAGAIN ? SendResult::kBusy : SendResult::kUnreachable;
  const SendResult result = channel->Write(request, payload);
  saturated_ |= result == SendResult::kBusy;
  if (result == SendResult::kSent) channel->WakePeer(ChannelControl::kUntilMessage);
  return result;
}

void Fabric::Reply(const Response& response, Payload payload) {
  has_refused_ |= response.verdict != Verdict::kAcknowledged;
  if (serving_ == nullptr || serving_->Write(response, payload) != SendResult::kSourceFault) return;
  Response refusal = response;
  refusal.verdict = Verdict::kAccessError;
  serving_->Write(refusal, Payload());
}

bool Fabric::Poll() {
  const Nanoseconds now = engine_.clock.Now();
  // A peer's first request may be about one of ours, and must be heard before our program learns how that one ended.
  for (const auto& [node, channel] : called_) {
    if (channel->TakeCallBack()) ExpectCallers();
  }
  if (now >= next_socket_check_ || engine_.stepping()) {
    next_socket_check_ = now + kSocketCheckInterval;
    CheckSockets();
  }
  bool active = false;
  for (auto next = channels_.begin(); next != channels_.end();) {
    Channel& channel = *(next++)->second;
    if (!channel.is_open()) continue;
    saturated_ |= channel.is_nearly_full();
    active |= Read(channel, false);
    if (channel.is_broken()) Close(channel);
  }
  return active;
}

void Fabric::CheckSockets() {
  epoll_event events[kEventsPerCheck];
  const int count = epoll_wait(epoll_.get(), events, kEventsPerCheck, 0);
  for (int index = 0; index < count; ++index) {
    const uint64_t id = events[index].data.u64;
    callers_waiting_ |= id == kListenerId;
    const auto found = channels_.find(id);
    if (found == channels_.end()) continue;
    Channel& channel = *found->second;
    if (!channel.is_open()) channel.TakeOffer();
    if (channel.is_broken() || (channel.is_open() && HasHungUp(channel.socket()))) Close(channel);
  }
  if (callers_waiting_) AcceptCallers();
}

void Fabric::AcceptCallers() {
  for (;;) {
    Descriptor socket = AcceptLocally(listener_);
    if (!socket.valid()) {
      callers_waiting_ = errno != EAGAIN;
      return;
    }
    auto channel = std::make_unique<Channel>(Channel::kResponder, std::move(socket));
    channel->TakeOffer();
    if (!channel->is_broken()) Add(std::move(channel));
  }
}

bool Fabric::Read(Channel& channel, bool peer_is_gone) {
  return channel.role() == Channel::kRequester ? ReadResponses(channel) : ReadRequests(channel, peer_is_gone);
}

bool Fabric::ReadRequests(Channel& channel, bool peer_is_gone) {
  serving_ = peer_is_gone ? nullptr : &channel;
  const bool taken = channel.Read<Request>([&](const Request& request, Payload payload) {
    // A reply cannot be refused, so a request waits until there is room for it. Responses never wait, so this ends.
    const size_t reply_bytes = Fetches(request.operation) ? std::min(request.length, kChannelPayloadBytes) : 0;
    if (!peer_is_gone && !channel.HasRoom<Response>(reply_bytes)) {
      saturated_ = true;
      return false;
    }
    // The peer answered our send before it could reply to it, and programs count on the two completing in that order.
    const auto called = called_.find(channel.peer_node());
    if (called != called_.end() && called->second->has_unread()) ReadResponses(*called->second);
    if (NodeOf(request.source) == channel.peer_node()) engine_.Deliver(request, payload);
    return true;
  });
  serving_ = nullptr;
  const bool is_urgent = std::exchange(has_refused_, false) || saturated_;
  if (taken) channel.WakePeer(is_urgent ? ChannelControl::kUntilRefusal : ChannelControl::kUntilMessage);
  return taken;
}

bool Fabric::ReadResponses(Channel& channel) {
  const bool taken = channel.Read<Response>([&](const Response& response, Payload payload) {
    engine_.Deliver(response, payload);
    return true;
  });
  if (taken) channel.WakePeer(ChannelControl::kUntilRoom);
  return taken;
}

void Fabric::Close(Channel& channel) {
  // What the peer sent before it ended was already on the wire.
  if (channel.is_open()) Read(channel, true);
  const bool was_called = channel.role() == Channel::kRequester;
  const uint32_t node = channel.peer_node();
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, channel.socket().get(), nullptr);
  channels_.erase(uint64_t{channel.id});
  if (!was_called) return;
  called_.erase(node);
  engine_.ReportLost(node);
}

void Fabric::SetAttention(Attention attention) {
  returns_soon_ = attention != Attention::kAbsent;
  if (attention == Attention::kWoken) ExpectCallers();
  if (!returns_soon_) return;
  for (const auto& [id, channel] : channels_) {
    if (channel->is_open()) channel->AnnounceSleep(ChannelControl::kAwake, true);
  }
}

bool Fabric::PrepareToSleep() {
  bool can_go_on = false;
  for (const auto& [id, channel] : channels_) {
    if (!channel->is_open()) continue;
    const auto is_stalled = [&peer = *channel] {
      return peer.role() == Channel::kResponder && !peer.HasRoom<Response>(kChannelPayloadBytes);
    };
    // Each wake-up that is spared leaves the thread a better claim to the core when a message does come.
    const bool needs_none = channel->role() == Channel::kRequester && engine_.answers_needed == 0;
    const auto sleep = needs_none ? ChannelControl::kUntilRefusal : ChannelControl::kUntilMessage;
    channel->AnnounceSleep(is_stalled() ? ChannelControl::kUntilRoom : sleep, returns_soon_);
    can_go_on |= channel->has_unread() && !is_stalled();
  }
  return !can_go_on;
}

}  // namespace wqekit::nic::fabric
