// A queue pair's changes of state. Unlike verbs, each takes a fixed set of fields, and opt_param_mask adds a few.
#include <algorithm>
#include <cstring>

#include "nic/core/engine.h"
#include "nic/mlx5/firmware/commands.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

// Bits of opt_param_mask, from Linux's `enum mlx5_qp_optpar`.
constexpr uint32_t kOptAlternatePath = 1 << 0;
constexpr std::pair<uint32_t, uint32_t> kOptRights[] = {
    {1 << 1, IBV_ACCESS_REMOTE_READ}, {1 << 2, IBV_ACCESS_REMOTE_ATOMIC}, {1 << 3, IBV_ACCESS_REMOTE_WRITE}};
constexpr uint32_t kOptPkeyIndex = 1 << 4;
constexpr uint32_t kOptRnrTimeout = 1 << 6;
constexpr uint32_t kOptPrimaryPath = 1 << 7;
constexpr uint32_t kOptPort = 1 << 16;

constexpr const char* kStateNames[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQERR", "ERR"};

// Checks the state, and takes the optional fields that any transition may carry.
QpChange Begin(const Call& call, const QueuePair& qp, ibv_qp_state from, ibv_qp_state to) {
  if (qp.state() != from) {
    call.Refuse(kWrongState, modify_qp::qpn,
                std::string("that QP is in ") + kStateNames[qp.state()] + ", not in " + kStateNames[from]);
  }
  const uint32_t options = call.Get(modify_qp::opt_param_mask);
  if ((options & kOptAlternatePath) || (from >= IBV_QPS_RTR && (options & kOptPrimaryPath))) {
    call.NotModelled(modify_qp::opt_param_mask);
  }
  QpChange change{to, IBV_QP_ACCESS_FLAGS, qp.attributes};
  const uint32_t rights = GetRights(call, qpc::rre, qpc::rwe, qpc::rae);
  for (const auto& [option, right] : kOptRights) {
    if (from != IBV_QPS_RESET && !(options & option)) continue;
    change.values.qp_access_flags = (change.values.qp_access_flags & ~right) | (rights & right);
  }
  if (from == IBV_QPS_RESET || (options & kOptPkeyIndex)) call.GetWithin(path::pkey_index, 0, 0);
  if (to == IBV_QPS_RTR || (options & kOptRnrTimeout)) {
    change.mask |= IBV_QP_MIN_RNR_TIMER;
    change.values.min_rnr_timer = call.Get(qpc::min_rnr_nak);
  }
  if (to == IBV_QPS_INIT && (from == IBV_QPS_RESET || (options & kOptPort))) {
    change.mask |= IBV_QP_PORT;
    change.values.port_num = call.GetPort(path::vhca_port_num).number;
  }
  return change;
}

// Whether firmware refuses more than the card can do is unknown, so the value is only capped.
uint8_t GetReadLimit(const Call& call, Field field) { return 1 << std::min(call.Get(field), kLogMaxReads); }

ib_uverbs_qp_dest GetPath(const Call& call, const Port& port) {
  const bool is_roce = port.address.network == Network::kEthernet;
  ib_uverbs_qp_dest route{};
  route.port_num = port.number;
  route.is_global = is_roce || call.Get(path::grh);
  route.dlid = call.Get(path::rlid);
  route.sl = call.Get(path::sl);
  route.sgid_index = call.Get(path::src_addr_index);
  route.hop_limit = call.Get(path::hop_limit);
  route.traffic_class = call.Get(path::tclass);
  route.flow_label = call.Get(path::flow_label);
  call.GetBytes(path::rgid_rip, route.dgid);
  // Forced loopback.
  if (call.Get(path::fl)) {
    route.dlid = port.address.lid;
    std::memcpy(route.dgid, port.address.gid.data(), sizeof route.dgid);
  }
  if (is_roce && std::count(std::begin(route.dgid), std::end(route.dgid), 0) == sizeof route.dgid) {
    call.Refuse(kBadPath, path::rgid_rip,
                "port " + std::to_string(port.number) + " is a RoCE port, where a path needs the peer's GID");
  }
  if (route.is_global && route.sgid_index >= GidCountOf(port)) {
    call.Refuse(kBadPath, path::src_addr_index, "port " + std::to_string(port.number) + " has no GID at that index");
  }
  return route;
}

}  // namespace

void ResetToInit(Call& call, QueuePair& qp) { ApplyChange(qp, Begin(call, qp, IBV_QPS_RESET, IBV_QPS_INIT)); }

void InitToInit(Call& call, QueuePair& qp) {
  ApplyChange(qp, Begin(call, qp, IBV_QPS_INIT, IBV_QPS_INIT));
  if (call.Get(modify_qp::qpc_ext) && call.Get(modify_qp::opt_mmo))
    qp.attributes.memcpy_enabled = call.Get(modify_qp::mmo);
}

void InitToRtr(Call& call, QueuePair& qp) {
  QpChange change = Begin(call, qp, IBV_QPS_INIT, IBV_QPS_RTR);
  change.mask |= IBV_QP_PATH_MTU;
  change.values.path_mtu = call.GetWithin(qpc::mtu, IBV_MTU_256, IBV_MTU_4096);
  const uint32_t log_max_message_bytes = call.GetWithin(qpc::log_msg_max, 0, kLogMaxMessageBytes);
  // A DC initiator names its peer in each WQE.
  if (qp.service() == Service::kRc) {
    change.mask |= IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC;
    change.values.path = GetPath(call, *qp.port);
    change.values.dest_qp_num = call.Get(qpc::remote_qpn);
    change.values.rq_psn = call.Get(qpc::next_rcv_psn);
    change.values.max_dest_rd_atomic = GetReadLimit(call, qpc::log_rra_max);
  }
  ApplyChange(qp, change);
  qp.log_max_message_bytes = log_max_message_bytes;
}

void RtrToRts(Call& call, QueuePair& qp) {
  QpChange change = Begin(call, qp, IBV_QPS_RTR, IBV_QPS_RTS);
  change.mask |= IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  change.values.sq_psn = call.Get(qpc::next_send_psn);
  change.values.timeout = call.Get(path::ack_timeout);
  change.values.retry_cnt = call.Get(qpc::retry_count);
  change.values.rnr_retry = call.Get(qpc::rnr_retry);
  change.values.max_rd_atomic = GetReadLimit(call, qpc::log_sra_max);
  ApplyChange(qp, change);
  // So that a doorbell through a wrong page has its stack too.
  if (!qp.engine.sites.enabled) return;
  for (const auto& [number, page] : call.card.pages) page->EnlistForTrap();
}

// This is also how libmlx5 takes a failed stream of a DC initiator back into use.
void RtsToRts(Call& call, QueuePair& qp) {
  const QpChange change = Begin(call, qp, IBV_QPS_RTS, IBV_QPS_RTS);
  if (call.Get(modify_qp::qpc_ext)) {
    if (!call.Get(modify_qp::opt_dci_stream_channel_id)) call.NotModelled(modify_qp::qpc_ext);
    if (!qp.streams || !qp.streams->Recover(call.Get(modify_qp::dci_stream_channel_id))) {
      call.Refuse(kBadField, modify_qp::dci_stream_channel_id, "that stream has not failed");
    }
  }
  ApplyChange(qp, change);
}

void ToError(Call&, QueuePair& qp) { ApplyChange(qp, {IBV_QPS_ERR, 0, {}}); }

void ToReset(Call&, QueuePair& qp) {
  ApplyChange(qp, {IBV_QPS_RESET, 0, {}});
  qp.log_max_message_bytes = 0;
}

}  // namespace wqekit::nic::mlx5::firmware
