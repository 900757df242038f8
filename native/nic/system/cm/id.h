// An rdma_cm id: an address, and then a listener or one end of a connection. It follows cma.c and cm.c in Linux's
// drivers/infiniband/core. It never touches a queue pair: librdmacm asks for the attributes and applies them itself.
#pragma once

#include "nic/kernel/card.h"
#include "nic/system/cm/channel.h"
#include "nic/system/cm/port_space.h"

namespace wqekit::nic::cm {

class Manager;

// The values of librdmacm's rdma_cm_event_type, whose header the NIC must build without.
enum class EventType : uint32_t {
  kAddressResolved = 0,
  kAddressError = 1,
  kRouteResolved = 2,
  kConnectRequest = 4,
  kConnectResponse = 5,
  kUnreachable = 7,
  kRejected = 8,
  kEstablished = 9,
  kDisconnected = 10,
  kTimewaitExit = 15,
  kUser = 18,
  kInternal = 19,
};

// What one end sends the other, in place of InfiniBand's CM datagrams.
struct Message {
  enum class Kind : uint32_t { kRequest, kReply, kReadyToUse, kReject, kDisconnect };
  Kind kind;
  uint32_t reject_reason;
  uint32_t qp_type;
  uint32_t first_psn;
  // An IP address does not tell one process's card from another's, so the sender says where its port is.
  Address port_address;
  uint8_t type_of_service;
  SocketAddress source;
  SocketAddress destination;
  rdma_ucm_conn_param parameters;
};

// Methods need the device lock, and refuse by throwing CommandError.
class Id {
 public:
  Id(Manager& manager, uint32_t number, Channel& channel, uint64_t uid, uint16_t space, uint32_t qp_type);

  // These are in addressing.cpp.
  void SetOption(uint32_t option, int value);
  void Bind(const SocketAddress& address);
  void ResolveAddress(const std::optional<SocketAddress>& source, SocketAddress destination);
  void ResolveRoute();
  void Listen();
  rdma_ucm_query_route_resp DescribeRoute() const;
  ib_uverbs_qp_attr DescribeQp(uint32_t qp_state) const;

  // These are in connection.cpp.
  void Connect(const rdma_ucm_conn_param& parameters);
  void Accept(uint64_t uid, const rdma_ucm_conn_param& parameters);
  void Reject(uint32_t reason, const rdma_ucm_conn_param& parameters);
  void Disconnect();
  // The server has had data before the client's word that it is ready.
  void NotifyEstablished();
  // Takes in callers and messages, and acts on a deadline that has passed.
  void Attend();
  void Post(EventType type, int status = 0, rdma_ucm_event_resp event = {});

  // A caller that the program will never hear of.
  bool is_spent() const { return uid_ == 0 && state_ == State::kClosed && !is_announced_; }
  // A caller whose request has not come yet.
  bool is_caller_of(const Id& listener) const { return state_ == State::kCalled && listener_ == listener.number; }
  Nanoseconds deadline() const { return deadline_; }

  const uint32_t number;
  Channel* channel;
  // librdmacm waits for this many acknowledgements before it frees or moves the id.
  uint32_t events_read = 0;

 private:
  enum class State {
    kIdle,
    kBound,
    kListening,
    kAddressResolved,
    kRouteResolved,
    kRequestSent,
    kReplyReceived,
    kCalled,
    kRequestReceived,
    kReplySent,
    kEstablished,
    kTimewait,
    kClosed,
  };

  bool is_datagram() const { return qp_type_ == IBV_QPT_UD; }
  bool is_passive() const { return listener_ != 0; }
  PortSpace ports() const;
  void ClaimPort(SocketAddress address);
  ib_uverbs_ah_attr DescribePath() const;

  void Enter(State state, Nanoseconds timeout = kNever);
  void Send(Message::Kind kind, const rdma_ucm_conn_param& parameters = {}, uint32_t reject_reason = 0);
  void Receive(const Message& message);
  void ReceiveRequest(const Message& request);
  void Refused(uint32_t reason, const rdma_ucm_conn_param& parameters = {});
  void Call(const rdma_ucm_conn_param& parameters);
  void Establish();
  void HungUp();
  rdma_ucm_event_resp EventWith(Message::Kind kind, const rdma_ucm_conn_param& parameters) const;
  size_t PrivateBytesOf(Message::Kind kind) const;

  Manager& manager_;
  // librdmacm's pointer to its own id. A passive id has none until it is accepted, and until then no events.
  uint64_t uid_;
  const uint16_t space_;
  uint32_t qp_type_;
  State state_ = State::kIdle;
  Nanoseconds deadline_ = kNever;
  // Until then, a request that finds no listener is made again.
  Nanoseconds calls_until_ = 0;

  bool reuses_address_ = false;
  bool is_one_family_ = false;
  uint8_t type_of_service_ = 0;
  std::optional<uint8_t> ack_timeout_;

  SocketAddress source_;
  SocketAddress destination_;
  // Null while the address is a wildcard.
  const Port* port_ = nullptr;
  Descriptor claim_;
  Descriptor socket_;
  // The number of the listener that was called, and whether it has been told of this id.
  uint32_t listener_ = 0;
  bool is_announced_ = false;
  // The request and the reply, whichever way each went.
  std::optional<Message> sent_;
  std::optional<Message> received_;
};

// The Q_Key of every UD queue pair of rdma_cm: RDMA_UDP_QKEY.
constexpr uint32_t kDatagramQkey = 0x01234567;

// Linux draws it at random. This one differs from id to id, and is the same in every run.
constexpr uint32_t FirstPsnOf(uint32_t id_number) { return id_number * 0x9e3779u & 0xffffff; }

}  // namespace wqekit::nic::cm
