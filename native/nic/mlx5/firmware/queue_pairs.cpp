// Making RC queue pairs, DC initiators and DC targets, and reading a queue pair's context back.
#include "nic/mlx5/completion_queue.h"
#include "nic/mlx5/firmware/commands.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

enum ServiceType { kRcType = 0, kDciType = 5 };
enum ReceiveType { kOwnRing = 0, kSharedRing = 1, kNoRing = 3 };

// The values of cs_req and cs_res that ask for up to 32 and up to 64 bytes of a message inside its CQE.
struct ScatterCodes {
  uint32_t up_to_32;
  uint32_t up_to_64;
};
constexpr ScatterCodes kRequesterScatter{0x11, 0x22};
constexpr ScatterCodes kResponderScatter{0x1, 0x2};

uint32_t GetScatterLimit(const Call& call, Field field, ScatterCodes codes,
                         const Dependency<nic::CompletionQueue>& cq) {
  const uint32_t code = call.Get(field);
  if (code == 0 || !cq) return 0;
  if (code != codes.up_to_32 && code != codes.up_to_64) call.NotModelled(field);
  return std::min(code == codes.up_to_32 ? 32u : 64u, static_cast<const CompletionQueue&>(*cq).data_room());
}

std::shared_ptr<nic::SharedReceiveQueue> GetRmp(const Call& call, Field field) {
  auto rmp = call.GetObject(field, call.card.shared_receive_queues, "RMP or SRQ");
  if (rmp->setup.xrcd) call.Refuse(kUnknownObject, field, "that SRQ is one for XRC");
  return rmp;
}

QueuePair::Setup GetSetup(const Call& call) {
  const uint32_t type = call.Get(qpc::st);
  if (type != kRcType && type != kDciType) call.NotModelled(qpc::st);
  const uint32_t receive_type = call.Get(qpc::rq_type);
  if (receive_type != kOwnRing && receive_type != kSharedRing && receive_type != kNoRing)
    call.NotModelled(qpc::rq_type);
  QueuePair::Setup setup;
  setup.service = type == kRcType ? Service::kRc : Service::kDcInitiator;
  setup.pd = call.GetObject(qpc::pd, call.card.domains, "PD");
  if (!call.Get(qpc::no_sq)) setup.send_cq = call.GetObject(qpc::cqn_snd, call.card.completion_queues, "CQ");
  if (receive_type == kSharedRing) setup.srq = GetRmp(call, qpc::srqn_rmpn_xrqn);
  // A DC initiator receives nothing, whatever it is given.
  if (receive_type != kNoRing && type == kRcType) {
    setup.receive_cq = call.GetObject(qpc::cqn_rcv, call.card.completion_queues, "CQ");
  }
  return setup;
}

// One stretch of the UMEM holds the receive ring, and then from the next whole block the send ring.
QueuePair::Rings GetRings(const Call& call, const QueuePair::Setup& setup, Umems& umems) {
  QueuePair::Rings rings;
  ReceiveRing receive;
  if (call.Get(qpc::rq_type) == kOwnRing) {
    receive.count = 1u << call.Get(qpc::log_rq_size);
    receive.stride = kOctoword << call.GetWithin(qpc::log_rq_stride, 0, Log2(kMaxReceiveWqeBytes / kOctoword));
  }
  if (setup.send_cq) rings.send_block_count = 1u << call.Get(qpc::log_sq_size);
  const uint32_t receive_bytes = receive.count == 0 ? 0 : std::max(receive.count * receive.stride, kBlockBytes);
  const uint32_t bytes = receive_bytes + rings.send_block_count * kBlockBytes;
  if (bytes == 0) return rings;

  receive.entries = PlaceRing(call, create_qp::wq_umem_id, create_qp::wq_umem_offset, bytes, umems);
  rings.send_blocks = receive.entries + receive_bytes;
  rings.record = PlaceRecord(call, qpc::dbr_umem_id, qpc::dbr_addr, umems);
  receive.record = rings.record + MLX5_RCV_DBR;
  if (setup.receive_cq) rings.receive = receive;
  if (setup.send_cq) rings.page = call.GetObject(qpc::uar_page, call.card.pages, "UAR");
  rings.has_signatures = call.Get(qpc::wq_signature);
  rings.send_completion_data_limit = GetScatterLimit(call, qpc::cs_req, kRequesterScatter, setup.send_cq);
  rings.is_devx = true;
  return rings;
}

uint32_t StateCodeOf(ibv_qp_state state) {
  // Firmware numbers these two the other way round from verbs.
  if (state == IBV_QPS_SQD) return IBV_QPS_SQE;
  return state == IBV_QPS_SQE ? IBV_QPS_SQD : state;
}

void DescribeQueues(Call& call, const QueuePair& qp) {
  const QueuePair::Rings& rings = qp.rings();
  call.Set(qpc::st, qp.service() == Service::kRc ? kRcType : kDciType);
  call.Set(qpc::pd, qp.setup.pd->number);
  call.Set(qpc::user_index, qp.user_index);
  call.Set(qpc::no_sq, rings.send_block_count == 0);
  call.Set(qpc::log_sq_size, Log2(rings.send_block_count));
  call.Set(qpc::log_rq_size, Log2(rings.receive.count));
  call.Set(qpc::log_rq_stride, Log2(rings.receive.stride / kOctoword));
  call.Set(qpc::rq_type, qp.setup.srq ? kSharedRing : rings.receive.count != 0 ? kOwnRing : kNoRing);
  if (rings.page) call.Set(qpc::uar_page, rings.page->number());
  if (qp.setup.srq) call.Set(qpc::srqn_rmpn_xrqn, qp.setup.srq->number);
  if (qp.setup.send_cq) call.Set(qpc::cqn_snd, qp.setup.send_cq->number);
  if (qp.setup.receive_cq) call.Set(qpc::cqn_rcv, qp.setup.receive_cq->number);
}

void DescribePath(Call& call, const QueuePair& qp) {
  const ib_uverbs_qp_dest& route = qp.attributes.path;
  call.Set(path::vhca_port_num, qp.attributes.port_num);
  call.Set(path::ack_timeout, qp.attributes.timeout);
  call.Set(path::grh, route.is_global && qp.peer.network == Network::kInfiniBand);
  call.Set(path::rlid, route.dlid);
  call.Set(path::sl, route.sl);
  call.Set(path::src_addr_index, route.sgid_index);
  call.Set(path::hop_limit, route.hop_limit);
  call.Set(path::tclass, route.traffic_class);
  call.Set(path::flow_label, route.flow_label);
  call.SetBytes(path::rgid_rip, route.dgid);
}

}  // namespace

Created CreateQp(Call& call) {
  call.NotModelledIfSet({qpc::send_dbr_mode, qpc::cd_slave_send, qpc::cd_slave_receive});
  Umems umems;
  QueuePair::Setup setup = GetSetup(call);
  QueuePair::Rings rings = GetRings(call, setup, umems);
  setup.capacity.max_send_wr = rings.send_block_count;
  setup.capacity.max_recv_wr = rings.receive.count;
  const uint32_t receive_limit = GetScatterLimit(call, qpc::cs_res, kResponderScatter, setup.receive_cq);
  const bool has_streams = setup.service == Service::kDcInitiator &&
                           call.GetWithin(qpc::log_num_dci_stream_channels, 0, DciStreams::kLogMaxStreams) != 0;
  const uint32_t log_fatal_count = call.GetWithin(qpc::log_num_dci_errored_streams, 0, DciStreams::kLogMaxStreams);

  const auto qp = std::make_shared<Made<QueuePair>>(call.card, std::move(setup), std::move(rings));
  qp->umems = std::move(umems);
  qp->events = {qp->async_subscriptions, 0};
  qp->user_index = call.Get(qpc::user_index);
  qp->receive_completion_data_limit = receive_limit;
  if (has_streams) qp->streams.emplace(log_fatal_count);
  qp->engine.observers.Tell(&Observer::OnQueuePair, *qp, Change::kUpdated);
  return {qp, qp->number};
}

// A target is ready as soon as it is made.
Created CreateDct(Call& call) {
  QueuePair::Setup setup;
  setup.service = Service::kDcTarget;
  setup.pd = call.GetObject(dctc::pd, call.card.domains, "PD");
  setup.send_cq = setup.receive_cq = call.GetObject(dctc::cqn, call.card.completion_queues, "CQ");
  setup.srq = GetRmp(call, dctc::srqn_xrqn);
  const uint32_t receive_limit = GetScatterLimit(call, dctc::cs_res, kResponderScatter, setup.receive_cq);
  QpChange change{IBV_QPS_RTR, IBV_QP_PORT | IBV_QP_PATH_MTU | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER, {}};
  change.values.port_num = call.GetPort(dctc::port).number;
  change.values.path_mtu = call.GetWithin(dctc::mtu, IBV_MTU_256, IBV_MTU_4096);
  change.values.qp_access_flags = GetRights(call, dctc::rre, dctc::rwe, dctc::rae);
  change.values.min_rnr_timer = call.Get(dctc::min_rnr_nak);
  call.GetWithin(dctc::pkey_index, 0, 0);

  const auto dct = std::make_shared<Made<QueuePair>>(call.card, std::move(setup), QueuePair::Rings{});
  dct->events = {dct->async_subscriptions, 0};
  dct->user_index = call.Get(dctc::user_index);
  dct->dc_access_key = call.GetWide(dctc::dc_access_key);
  dct->receive_completion_data_limit = receive_limit;
  ApplyChange(*dct, change);
  return {dct, dct->number};
}

void QueryQp(Call& call, QueuePair& qp) {
  const Attributes& attributes = qp.attributes;
  DescribeQueues(call, qp);
  DescribePath(call, qp);
  call.Set(qpc::state, StateCodeOf(qp.state()));
  // DOCA GPUNetIO queries a new queue pair, and fails unless its MTU is a valid one.
  call.Set(qpc::mtu, std::max<uint32_t>(attributes.path_mtu, IBV_MTU_256));
  call.Set(qpc::log_msg_max, qp.log_max_message_bytes);
  call.Set(qpc::remote_qpn, attributes.dest_qp_num);
  call.Set(qpc::next_send_psn, attributes.sq_psn);
  call.Set(qpc::next_rcv_psn, attributes.rq_psn);
  call.Set(qpc::log_sra_max, Log2(attributes.max_rd_atomic));
  call.Set(qpc::log_rra_max, Log2(attributes.max_dest_rd_atomic));
  call.Set(qpc::retry_count, attributes.retry_cnt);
  call.Set(qpc::rnr_retry, attributes.rnr_retry);
  call.Set(qpc::min_rnr_nak, attributes.min_rnr_timer);
  call.Set(qpc::rre, (attributes.qp_access_flags & IBV_ACCESS_REMOTE_READ) != 0);
  call.Set(qpc::rwe, (attributes.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0);
  call.Set(qpc::rae, (attributes.qp_access_flags & IBV_ACCESS_REMOTE_ATOMIC) != 0);
}

}  // namespace wqekit::nic::mlx5::firmware
