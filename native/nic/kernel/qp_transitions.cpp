#include "nic/kernel/card.h"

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

}  // namespace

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
