// The handshake between two ids: request, reply, ready-to-use and disconnect. A UD lookup ends with the reply.
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "nic/fabric/local_socket.h"
#include "nic/system/cm/manager.h"

namespace wqekit::nic::cm {
namespace {

using Kind = Message::Kind;

// Linux sends a request or a reply 16 times, and waits 4.3 s after each.
constexpr Nanoseconds kAnswerTimeout = 69 * kSecond;
constexpr Nanoseconds kTimewait = 2 * kSecond;
// On a network, resolving an address and a route takes long enough for a server to start listening, and perftest
// counts on that. Here they take no time, so a request looks for its listener for a while.
constexpr Nanoseconds kListenerGrace = 500 * kMillisecond;
constexpr Nanoseconds kRecallDelay = 5 * kMillisecond;
constexpr uint8_t kMaxRetries = 7;

// From ib_cm_rej_reason, and from ib_cm_sidr_status for a UD lookup.
constexpr uint32_t kTimedOut = 4;
constexpr uint32_t kNobodyListens = 8;
constexpr uint32_t kProgramRefused = 28;
constexpr int kLookupUnsupported = 1;
constexpr int kLookupRefused = 2;

}  // namespace

// What the InfiniBand datagram has room for, less the 36 bytes of addresses in a request.
size_t Id::PrivateBytesOf(Kind kind) const {
  if (is_datagram()) return kind == Kind::kRequest ? 180 : 136;
  return kind == Kind::kRequest ? 56 : kind == Kind::kReply ? 196 : 148;
}

void Id::Post(EventType type, int status, rdma_ucm_event_resp event) {
  if (uid_ == 0) return;
  event.uid = uid_;
  if (type != EventType::kConnectRequest) event.id = number;
  event.event = static_cast<uint32_t>(type);
  event.status = static_cast<uint32_t>(status);
  channel->Post({number, event});
}

// An event shows the whole room for private data, since the datagram does not say how much of it was used.
rdma_ucm_event_resp Id::EventWith(Kind kind, const rdma_ucm_conn_param& parameters) const {
  rdma_ucm_event_resp event{};
  if (!is_datagram()) {
    event.param.conn = parameters;
    event.param.conn.private_data_len = static_cast<uint8_t>(PrivateBytesOf(kind));
    std::swap(event.param.conn.responder_resources, event.param.conn.initiator_depth);
    return event;
  }
  std::memcpy(event.param.ud.private_data, parameters.private_data, sizeof parameters.private_data);
  event.param.ud.private_data_len = static_cast<uint8_t>(PrivateBytesOf(kind));
  if (kind != Kind::kReply) return event;
  event.param.ud.qp_num = parameters.qp_num;
  event.param.ud.qkey = kDatagramQkey;
  event.param.ud.ah_attr = DescribePath();
  return event;
}

void Id::Enter(State state, Nanoseconds timeout) {
  state_ = state;
  deadline_ = timeout == kNever ? kNever : Now() + timeout;
  manager_.WakeBy(deadline_);
  if (state > State::kEstablished) socket_ = Descriptor();
}

// A peer that has gone is noticed when its socket is next read.
void Id::Send(Kind kind, const rdma_ucm_conn_param& parameters, uint32_t reject_reason) {
  Message message;
  std::memset(static_cast<void*>(&message), 0, sizeof message);
  message.kind = kind;
  message.reject_reason = reject_reason;
  message.qp_type = qp_type_;
  message.first_psn = FirstPsnOf(number);
  if (port_ != nullptr) message.port_address = port_->address;
  message.type_of_service = type_of_service_;
  message.source = source_;
  message.destination = destination_;
  rdma_ucm_conn_param& sent = message.parameters = parameters;
  std::fill(sent.private_data + sent.private_data_len, std::end(sent.private_data), 0);
  sent.retry_count = kind == Kind::kRequest ? std::min(sent.retry_count, kMaxRetries) : 0;
  sent.rnr_retry_count = std::min(sent.rnr_retry_count, kMaxRetries);
  if (kind == Kind::kRequest || kind == Kind::kReply) sent_ = message;
  send(socket_.get(), &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Id::Connect(const rdma_ucm_conn_param& parameters) {
  Require(state_ == State::kRouteResolved && parameters.valid);
  Require(parameters.private_data_len <= PrivateBytesOf(Kind::kRequest));
  calls_until_ = Now() + kListenerGrace;
  Call(parameters);
}

void Id::Call(const rdma_ucm_conn_param& parameters) {
  socket_ = ports().Call(destination_);
  if (socket_.valid()) manager_.Watch(socket_, *this);
  Send(Kind::kRequest, parameters);
  Enter(State::kRequestSent, kAnswerTimeout);
  if (!socket_.valid()) Refused(kNobodyListens);
}

// With parameters it is the server's reply, and without them the client's word that it is ready.
void Id::Accept(uint64_t uid, const rdma_ucm_conn_param& parameters) {
  if (!parameters.valid) {
    Require(state_ == State::kReplyReceived);
    Send(Kind::kReadyToUse);
    return Enter(State::kEstablished);
  }
  Require(state_ == State::kRequestReceived && parameters.private_data_len <= PrivateBytesOf(Kind::kReply));
  uid_ = uid;
  Send(Kind::kReply, parameters);
  is_datagram() ? Enter(State::kClosed) : Enter(State::kReplySent, kAnswerTimeout);
}

void Id::Reject(uint32_t reason, const rdma_ucm_conn_param& parameters) {
  Require(state_ >= State::kRequestSent && state_ < State::kEstablished);
  Require(parameters.private_data_len <= PrivateBytesOf(Kind::kReject));
  Send(Kind::kReject, parameters, reason == 0 ? kProgramRefused : reason);
  Enter(State::kClosed);
}

// Both ends usually call it, so once there has been a handshake it never fails.
void Id::Disconnect() {
  Require(state_ >= State::kRequestSent);
  if (state_ != State::kEstablished) return;
  Send(Kind::kDisconnect);
  HungUp();
}

void Id::NotifyEstablished() {
  Require(state_ != State::kEstablished, EISCONN);
  Require(state_ == State::kReplySent);
  Establish();
}

void Id::Establish() {
  Enter(State::kEstablished);
  Post(EventType::kEstablished);
}

void Id::Refused(uint32_t reason, const rdma_ucm_conn_param& parameters) {
  if (reason == kNobodyListens && state_ == State::kRequestSent && Now() < calls_until_) {
    socket_ = Descriptor();
    return Enter(State::kRequestSent, kRecallDelay);
  }
  Enter(State::kClosed);
  const rdma_ucm_event_resp event = EventWith(Kind::kReject, parameters);
  if (!is_datagram()) return Post(EventType::kRejected, static_cast<int>(reason), event);
  Post(EventType::kUnreachable, reason == kNobodyListens ? kLookupUnsupported : kLookupRefused, event);
}

// The peer has disconnected, destroyed its id or died.
void Id::HungUp() {
  if (state_ != State::kEstablished) return Refused(kProgramRefused);
  Enter(State::kTimewait, kTimewait);
  Post(EventType::kDisconnected);
}

void Id::ReceiveRequest(const Message& request) {
  Id& listener = manager_.Get(listener_);
  for (const Port& port : manager_.card.ports) {
    if (port.address.network == request.port_address.network) port_ = &port;
  }
  qp_type_ = request.qp_type == IBV_QPT_XRC_SEND ? uint32_t{IBV_QPT_XRC_RECV} : request.qp_type;
  const bool is_served = listener.qp_type_ == qp_type_ || listener.qp_type_ == 0;
  if (listener.state_ != State::kListening || port_ == nullptr || !is_served) return Reject(kNobodyListens, {});
  source_ = request.destination;
  destination_ = request.source;
  received_ = request;
  channel = listener.channel;
  is_announced_ = true;
  Enter(State::kRequestReceived);
  rdma_ucm_event_resp event = EventWith(Kind::kRequest, request.parameters);
  event.id = number;
  listener.Post(EventType::kConnectRequest, 0, event);
}

void Id::Receive(const Message& message) {
  if (message.kind == Kind::kRequest && state_ == State::kCalled) return ReceiveRequest(message);
  if (message.kind == Kind::kReadyToUse && state_ == State::kReplySent) return Establish();
  if (message.kind == Kind::kReject) return Refused(message.reject_reason, message.parameters);
  if (message.kind == Kind::kDisconnect) return HungUp();
  if (message.kind != Kind::kReply || state_ != State::kRequestSent) return;
  received_ = message;
  Enter(is_datagram() ? State::kClosed : State::kReplyReceived);
  const EventType type = is_datagram() ? EventType::kEstablished : EventType::kConnectResponse;
  Post(type, 0, EventWith(Kind::kReply, message.parameters));
}

void Id::Attend() {
  for (Descriptor caller; claim_.valid() && (caller = fabric::AcceptLocally(claim_)).valid();) {
    Id& id = manager_.Create(*channel, 0, space_, qp_type_);
    id.listener_ = number;
    id.state_ = State::kCalled;
    id.socket_ = std::move(caller);
    manager_.Watch(id.socket_, id);
  }
  while (socket_.valid()) {
    Message message;
    const ssize_t size = recv(socket_.get(), &message, sizeof message, MSG_DONTWAIT);
    // A peer that left something unread shows as a reset, ahead of its last messages.
    if (size < 0 && errno == ECONNRESET) continue;
    if (size < 0 && errno == EAGAIN) break;
    size == sizeof message ? Receive(message) : HungUp();
  }
  if (deadline_ > Now()) return;
  if (state_ == State::kRequestSent && !socket_.valid() && Now() < calls_until_ + kAnswerTimeout) {
    // A call that fails for want of descriptors leaves nobody to tell, so it is made again.
    Enter(State::kRequestSent, kRecallDelay);
    return Call(rdma_ucm_conn_param(sent_->parameters));
  }
  const bool was_waiting = state_ != State::kTimewait;
  if (was_waiting) Send(Kind::kReject, {}, kTimedOut);
  Enter(State::kClosed);
  Post(was_waiting ? EventType::kUnreachable : EventType::kTimewaitExit, was_waiting ? -ETIMEDOUT : 0);
}

}  // namespace wqekit::nic::cm
