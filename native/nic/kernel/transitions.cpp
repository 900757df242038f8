#include "nic/kernel/transitions.h"

#include "nic/kernel/command.h"

namespace wqekit::nic {
namespace {

constexpr uint32_t kPlace = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
constexpr uint32_t kPeer = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
constexpr uint32_t kResponder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr uint32_t kRequester = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
constexpr uint32_t kAccess = IBV_QP_ACCESS_FLAGS;
constexpr uint32_t kPaths = IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;
constexpr uint32_t kRtrOptions = IBV_QP_ALT_PATH | kAccess | IBV_QP_PKEY_INDEX;
constexpr uint32_t kRtsOptions = IBV_QP_CUR_STATE | kAccess | kPaths;
constexpr uint32_t kDrainedOptions = IBV_QP_AV | IBV_QP_PKEY_INDEX | kAccess | kPaths;

constexpr uint8_t kMaxReadsAndAtomics = 16;

struct Masks {
  uint32_t to_init;
  uint32_t to_rtr;
  uint32_t to_rtr_optional;
  uint32_t to_rts;
  uint32_t to_rts_optional;
  uint32_t while_drained;
};

Masks MasksOf(Service service) {
  switch (service) {
    case Service::kRc:
      return {kPlace | kAccess,
              kPeer | kResponder,
              kRtrOptions,
              IBV_QP_SQ_PSN | kRequester,
              kRtsOptions | IBV_QP_MIN_RNR_TIMER,
              kDrainedOptions | IBV_QP_PORT | kRequester | kResponder};
    case Service::kUc:
      return {kPlace | kAccess, kPeer, kRtrOptions, IBV_QP_SQ_PSN, kRtsOptions, kDrainedOptions};
    case Service::kUd:
    case Service::kSrd:
      return {kPlace | IBV_QP_QKEY,
              0,
              IBV_QP_PKEY_INDEX | IBV_QP_QKEY,
              IBV_QP_SQ_PSN,
              IBV_QP_CUR_STATE | IBV_QP_QKEY,
              IBV_QP_PKEY_INDEX | IBV_QP_QKEY};
    case Service::kXrcInitiator:
      return {kPlace | kAccess,           kPeer,       kRtrOptions,
              IBV_QP_SQ_PSN | kRequester, kRtsOptions, kDrainedOptions | IBV_QP_PORT | kRequester};
    case Service::kXrcTarget:
      return {kPlace | kAccess,
              kPeer | kResponder,
              kRtrOptions,
              IBV_QP_SQ_PSN | IBV_QP_TIMEOUT,
              kRtsOptions | IBV_QP_MIN_RNR_TIMER,
              kDrainedOptions | IBV_QP_PORT | IBV_QP_TIMEOUT | kResponder};
    case Service::kDcInitiator:
      return {kPlace, IBV_QP_PATH_MTU, IBV_QP_PKEY_INDEX | IBV_QP_AV, IBV_QP_SQ_PSN | kRequester, IBV_QP_MIN_RNR_TIMER,
              0};
    case Service::kDcTarget:
      return {kPlace | kAccess, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER, 0, 0, 0, 0};
    case Service::kEthernet:
      break;
  }
  return {IBV_QP_PORT, 0, 0, 0, 0, 0};
}

Attributes Changed(Attributes attributes, const QpChange& change) {
  const auto take = [&](uint32_t flag, auto member) {
    if (change.mask & flag) attributes.*member = change.values.*member;
  };
  take(IBV_QP_AV, &Attributes::path);
  take(IBV_QP_QKEY, &Attributes::qkey);
  take(IBV_QP_RQ_PSN, &Attributes::rq_psn);
  take(IBV_QP_SQ_PSN, &Attributes::sq_psn);
  take(IBV_QP_DEST_QPN, &Attributes::dest_qp_num);
  take(IBV_QP_ACCESS_FLAGS, &Attributes::qp_access_flags);
  take(IBV_QP_PKEY_INDEX, &Attributes::pkey_index);
  take(IBV_QP_PATH_MTU, &Attributes::path_mtu);
  take(IBV_QP_MAX_QP_RD_ATOMIC, &Attributes::max_rd_atomic);
  take(IBV_QP_MAX_DEST_RD_ATOMIC, &Attributes::max_dest_rd_atomic);
  take(IBV_QP_MIN_RNR_TIMER, &Attributes::min_rnr_timer);
  take(IBV_QP_PORT, &Attributes::port_num);
  take(IBV_QP_TIMEOUT, &Attributes::timeout);
  take(IBV_QP_RETRY_CNT, &Attributes::retry_cnt);
  take(IBV_QP_RNR_RETRY, &Attributes::rnr_retry);
  take(IBV_QP_EN_SQD_ASYNC_NOTIFY, &Attributes::en_sqd_async_notify);
  return attributes;
}

}  // namespace

uint32_t GidCountOf(const Port& port) {
  if (!port.has_gids) return 0;
  return port.address.network == Network::kEthernet ? kRoceV2GidIndex + 1 : 1;
}

void CheckPath(const Port& port, bool is_global, uint32_t gid_index) {
  Require(is_global ? gid_index < GidCountOf(port) : port.address.network != Network::kEthernet);
}

void ApplyChange(QueuePair& qp, const QpChange& change) {
  const Attributes attributes = Changed(qp.attributes, change);
  const uint32_t mask = change.mask;
  const Port* port = qp.adapter.FindPort(attributes.port_num);
  if (mask & (IBV_QP_PORT | IBV_QP_AV)) {
    if (port == nullptr) Fail(EINVAL);
    Require(qp.service() != Service::kEthernet || port->address.network == Network::kEthernet);
  }
  if (mask & IBV_QP_AV) {
    Require(attributes.path.port_num == attributes.port_num);
    CheckPath(*port, attributes.path.is_global, attributes.path.sgid_index);
  }
  Require(!(mask & IBV_QP_PATH_MTU) || (attributes.path_mtu >= IBV_MTU_256 && attributes.path_mtu <= IBV_MTU_4096));
  Require(attributes.pkey_index == 0);
  Require(attributes.max_rd_atomic <= kMaxReadsAndAtomics && attributes.max_dest_rd_atomic <= kMaxReadsAndAtomics);
  qp.attributes = attributes;
  qp.MoveTo(change.state);
}

Transition StandardTransition(Service service, ibv_qp_state from, ibv_qp_state to) {
  const Masks masks = MasksOf(service);
  const auto is = [&](ibv_qp_state first, ibv_qp_state second) { return from == first && to == second; };
  if (is(IBV_QPS_RESET, IBV_QPS_INIT)) return {true, masks.to_init, 0};
  if (is(IBV_QPS_INIT, IBV_QPS_RTR)) return {true, masks.to_rtr, masks.to_rtr_optional};
  // Firmware makes a DC target at RTR, and it stays there until it is destroyed.
  if (service == Service::kDcTarget) return {};

  if (to == IBV_QPS_RESET) return {true};
  if (to == IBV_QPS_ERR) return {from != IBV_QPS_RESET};
  if (is(IBV_QPS_INIT, IBV_QPS_INIT)) return {true, 0, masks.to_init};
  if (is(IBV_QPS_RTR, IBV_QPS_RTS)) return {true, masks.to_rts, masks.to_rts_optional};
  if (is(IBV_QPS_RTS, IBV_QPS_RTS) || is(IBV_QPS_SQD, IBV_QPS_RTS)) return {true, 0, masks.to_rts_optional};
  if (is(IBV_QPS_RTS, IBV_QPS_SQD)) return {service != Service::kDcInitiator, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY};
  if (is(IBV_QPS_SQD, IBV_QPS_SQD)) return {true, 0, masks.while_drained};
  return {};
}

}  // namespace wqekit::nic
