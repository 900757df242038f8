// An id's addresses and route, and the attributes that its queue pair needs.
#include <endian.h>

#include <cstring>

#include "nic/kernel/ports.h"
#include "nic/system/cm/manager.h"
#include "nic/system/sysfs.h"

namespace wqekit::nic::cm {
namespace {

// CMA_IBOE_PACKET_LIFETIME. The acknowledgement timeout is one more, about half a second.
constexpr uint8_t kPacketLifetime = 16;
constexpr uint8_t kHopLimit = 64;
// IB_SA_EQ: the path's value is exact.
constexpr uint8_t kExactly = 2;

}  // namespace

Id::Id(Manager& manager, uint32_t id_number, Channel& events, uint64_t uid, uint16_t space, uint32_t qp_type)
    : number(id_number), channel(&events), manager_(manager), uid_(uid), space_(space), qp_type_(qp_type) {}

PortSpace Id::ports() const { return {manager_.fabric, space_}; }

void Id::SetOption(uint32_t option, int value) {
  switch (option) {
    case RDMA_OPTION_ID_TOS:
      type_of_service_ = static_cast<uint8_t>(value);
      return;
    case RDMA_OPTION_ID_REUSEADDR:
      Require(state_ == State::kIdle || (value != 0 && state_ != State::kListening));
      reuses_address_ = value != 0;
      return;
    case RDMA_OPTION_ID_AFONLY:
      Require(state_ == State::kIdle || state_ == State::kBound);
      is_one_family_ = value != 0;
      return;
    case RDMA_OPTION_ID_ACK_TIMEOUT:
      Require(qp_type_ == IBV_QPT_RC || qp_type_ == IBV_QPT_XRC_SEND);
      ack_timeout_ = static_cast<uint8_t>(value);
      return;
    default:
      Fail(ENOSYS);
  }
}

void Id::ClaimPort(SocketAddress address) {
  Descriptor claim = ports().Claim(address, is_one_family_);
  manager_.Watch(claim, *this);
  claim_ = std::move(claim);
  source_ = address;
}

void Id::Bind(const SocketAddress& address) {
  Require(state_ == State::kIdle);
  Require(address.is_wildcard() || address.IsLocal(), EADDRNOTAVAIL);
  ClaimPort(address);
  // Ids that allow it may share a port until one of them listens.
  if (reuses_address_ && address.port() != 0) claim_ = Descriptor();
  if (!address.is_wildcard()) port_ = &manager_.card.ports.front();
  state_ = State::kBound;
}

void Id::ResolveAddress(const std::optional<SocketAddress>& source, SocketAddress destination) {
  if (destination.is_wildcard())
    destination = SocketAddress::Loopback(destination.family()).WithPort(destination.port());
  const bool is_reachable = destination.IsLocal();
  if (state_ == State::kIdle && (source || is_reachable)) Bind(source.value_or(destination.WithPort(0)));
  Require(state_ == State::kIdle || (state_ == State::kBound && source_.family() == destination.family()));
  if (!is_reachable) return Post(EventType::kAddressError, -EHOSTUNREACH);
  if (source_.is_wildcard()) source_ = destination.WithPort(source_.port());
  destination_ = destination;
  port_ = &manager_.card.ports.front();
  state_ = State::kAddressResolved;
  Post(EventType::kAddressResolved);
}

void Id::ResolveRoute() {
  Require(state_ == State::kAddressResolved);
  state_ = State::kRouteResolved;
  Post(EventType::kRouteResolved);
}

// Linux lets a request that finds the backlog full come again later, so no backlog is kept.
void Id::Listen() {
  if (state_ == State::kIdle) Bind({{AF_INET, 0, 0, {}, 0}});
  Require(state_ == State::kBound || state_ == State::kListening);
  if (!claim_.valid()) ClaimPort(source_);
  state_ = State::kListening;
}

ib_uverbs_ah_attr Id::DescribePath() const {
  // Until the peer has answered, the path leads back to this port, as it does between two programs on one card.
  const Address& peer = received_ ? received_->port_address : port_->address;
  ib_uverbs_ah_attr path{};
  path.port_num = port_->number;
  path.dlid = peer.lid;
  std::memcpy(path.grh.dgid, peer.gid.data(), peer.gid.size());
  if (peer.network != Network::kEthernet) return path;
  path.is_global = 1;
  path.grh.sgid_index = kRoceV2GidIndex;
  path.grh.hop_limit = kHopLimit;
  path.grh.traffic_class = is_passive() && received_ ? received_->type_of_service : type_of_service_;
  return path;
}

rdma_ucm_query_route_resp Id::DescribeRoute() const {
  rdma_ucm_query_route_resp route{};
  route.src_addr = source_.raw;
  route.dst_addr = destination_.raw;
  // With no index, librdmacm finds the card by its GUID.
  route.ibdev_index = UINT32_MAX;
  if (port_ == nullptr) return route;
  route.node_guid = htobe64(PublishedGuidOf(manager_.card));
  route.port_num = port_->number;
  route.num_paths = state_ >= State::kRouteResolved;

  const ib_uverbs_ah_attr path = DescribePath();
  ib_user_path_rec& record = route.ib_route[0];
  std::memcpy(record.sgid, port_->address.gid.data(), sizeof record.sgid);
  std::memcpy(record.dgid, path.grh.dgid, sizeof record.dgid);
  record.slid = htobe16(port_->address.lid);
  record.dlid = htobe16(path.dlid);
  record.pkey = htobe16(kDefaultPkey);
  record.hop_limit = path.grh.hop_limit;
  record.traffic_class = path.grh.traffic_class;
  record.reversible = record.numb_path = 1;
  record.mtu_selector = record.rate_selector = record.packet_life_time_selector = kExactly;
  record.mtu = DescriptionOf(manager_.card, *port_).active_mtu;
  record.rate = IBV_RATE_100_GBPS;
  record.packet_life_time = kPacketLifetime;
  return route;
}

ib_uverbs_qp_attr Id::DescribeQp(uint32_t qp_state) const {
  Require(port_ != nullptr);
  ib_uverbs_qp_attr qp{};
  qp.qp_state = qp_state;
  qp.port_num = port_->number;
  qp.qp_attr_mask = IBV_QP_STATE;
  const std::optional<Message>& reply = is_passive() ? sent_ : received_;
  const std::optional<Message>& request = is_passive() ? received_ : sent_;
  // One end's responder resources are the other's initiator depth. The reply has the last word on both.
  uint8_t server_reads = request ? request->parameters.responder_resources : 0;
  uint8_t client_reads = request ? request->parameters.initiator_depth : 0;
  if (reply) {
    server_reads = reply->parameters.initiator_depth;
    client_reads = reply->parameters.responder_resources;
  }
  const uint8_t reads_in = is_passive() ? client_reads : server_reads;

  if (is_datagram() || qp_state == IBV_QPS_INIT) {
    qp.qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (is_datagram() ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    if (is_datagram()) qp.qkey = kDatagramQkey;
    if (is_datagram() || !request) return qp;
    qp.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    if (reads_in != 0) qp.qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    return qp;
  }
  Require(received_ && state_ <= State::kEstablished && (qp_state == IBV_QPS_RTR || qp_state == IBV_QPS_RTS));
  if (qp_state == IBV_QPS_RTR) {
    qp.qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    if (qp_type_ == IBV_QPT_RC || qp_type_ == IBV_QPT_XRC_RECV) {
      qp.qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    }
    qp.ah_attr = DescribePath();
    qp.path_mtu = DescriptionOf(manager_.card, *port_).active_mtu;
    qp.dest_qp_num = received_->parameters.qp_num;
    qp.rq_psn = received_->first_psn;
    qp.max_dest_rd_atomic = reads_in;
    return qp;
  }
  qp.qp_attr_mask |= IBV_QP_SQ_PSN | (qp_type_ == IBV_QPT_UC ? 0 : IBV_QP_TIMEOUT);
  if (qp_type_ == IBV_QPT_RC || qp_type_ == IBV_QPT_XRC_SEND) {
    qp.qp_attr_mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  }
  qp.sq_psn = FirstPsnOf(number);
  qp.timeout = ack_timeout_.value_or(kPacketLifetime + 1);
  // The client chooses the retry count of both ends. Each end chooses how often the other retries after an RNR NAK.
  qp.retry_cnt = request->parameters.retry_count;
  qp.rnr_retry = received_->parameters.rnr_retry_count;
  qp.max_rd_atomic = is_passive() ? server_reads : client_reads;
  return qp;
}

}  // namespace wqekit::nic::cm
