// Turns what libmlx5 says about its rings into queues.
#include <rdma/mlx5-abi.h>

#include <algorithm>

#include "nic/kernel/leniency.h"
#include "nic/mlx5/card.h"
#include "nic/mlx5/completion_queue.h"
#include "nic/mlx5/queue_pair.h"

namespace wqekit::nic::mlx5 {
namespace {

constexpr uint32_t kModelledQpFlags = MLX5_QP_FLAG_SIGNATURE | MLX5_QP_FLAG_SCATTER_CQE |
                                      MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_TYPE_DCT | MLX5_QP_FLAG_TYPE_DCI |
                                      MLX5_QP_FLAG_DCI_STREAM | MLX5_QP_FLAG_UAR_PAGE_INDEX |
                                      MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC;
constexpr uint32_t kModelledCqFlags = MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD | MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX;
constexpr uint32_t kModelledCoreCqFlags = IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN | IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
constexpr uint32_t kDcTargetQueries = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PORT | IBV_QP_MIN_RNR_TIMER |
                                      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_PKEY_INDEX;
constexpr uint32_t kMaxStrideShift = 9;

std::shared_ptr<DoorbellPage> PageOf(const Context& context, const NumberTable<DoorbellPage>& pages, uint32_t number) {
  std::shared_ptr<DoorbellPage> page = context.Find(pages, number);
  Require(page != nullptr);
  return page;
}

uint32_t DataRoomOf(const Dependency<nic::CompletionQueue>& cq) {
  return static_cast<const CompletionQueue&>(*cq).data_room();
}

uint32_t RequestedCompletionData(const nic::QueuePair::Setup& setup, uint32_t flags) {
  const bool wanted =
      (flags & MLX5_QP_FLAG_SCATTER_CQE) && (setup.signal_all || (flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE));
  // libmlx5 fails such a CQE of a DC initiator, so there only a program that asks for them gets them.
  const bool able = setup.service == Service::kRc ||
                    (setup.service == Service::kDcInitiator && (flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE));
  return wanted && able ? DataRoomOf(setup.send_cq) : 0;
}

// libmlx5 44 reads a requester's data from the wrong half of a 128-byte CQE.
uint32_t SendCompletionDataLimit(uint32_t requested) { return requested < sizeof(mlx5_cqe64) ? requested : 0; }

uint32_t ReceiveCompletionDataLimit(const nic::QueuePair::Setup& setup, uint32_t flags) {
  if (!(flags & MLX5_QP_FLAG_SCATTER_CQE) || !setup.receive_cq) return 0;
  const uint32_t room = DataRoomOf(setup.receive_cq);
  // Linux lets a DC target scatter only into 128-byte CQEs.
  if (setup.service == Service::kDcTarget) return room == sizeof(mlx5_cqe64) ? room : 0;
  return setup.service == Service::kRc || setup.service == Service::kUc ? room : 0;
}

// One buffer holds the receive ring and then the send ring, except on a raw packet queue pair.
QueuePair::Rings RingsOf(const mlx5_ib_create_qp& request, const nic::QueuePair::Setup& setup) {
  QueuePair::Rings rings;
  rings.record = RecordAt(request.db_addr);
  rings.has_signatures = request.flags & MLX5_QP_FLAG_SIGNATURE;
  rings.requested_completion_data = RequestedCompletionData(setup, request.flags);
  rings.send_completion_data_limit = SendCompletionDataLimit(rings.requested_completion_data);
  Require(request.rq_wqe_shift <= kMaxStrideShift);
  const uint32_t stride = 1u << request.rq_wqe_shift;
  const ReceiveRing receive =
      ReceiveRing::At(request.buf_addr, request.rq_wqe_count, stride, rings.record + MLX5_RCV_DBR);
  if (setup.receive_cq && !setup.srq) rings.receive = receive;
  if (request.sq_wqe_count == 0) return rings;

  const uint64_t address =
      setup.service == Service::kEthernet ? request.sq_buf_addr : request.buf_addr + uint64_t{receive.count} * stride;
  Require(IsPowerOfTwo(request.sq_wqe_count) && request.sq_wqe_count <= kMaxRingEntries);
  Require(IsMapped(address, uint64_t{request.sq_wqe_count} * kBlockBytes), EFAULT);
  rings.send_blocks = HostPointer(address);
  rings.send_block_count = request.sq_wqe_count;
  return rings;
}

}  // namespace

std::shared_ptr<nic::CompletionQueue> Card::CreateCq(Context& context, Command& command,
                                                     CompletionQueueRequest& request) {
  const auto driver = command.DriverRequest<mlx5_ib_create_cq>();
  Require((request.flags & ~kModelledCoreCqFlags) == 0, EOPNOTSUPP);
  Require((driver.flags & ~kModelledCqFlags) == 0 && !driver.cqe_comp_en, EOPNOTSUPP);
  Require(!(driver.flags & MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD) || driver.cqe_size != sizeof(mlx5_cqe64), EOPNOTSUPP);
  CompletionQueue::Setup setup;
  setup.ring = CompletionQueue::RingAt(driver.buf_addr, request.entries, driver.cqe_size);
  setup.record = RecordAt(driver.db_addr);
  setup.owns_last_page = true;
  setup.ignores_overrun = request.flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
  setup.has_timestamps = request.flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
  if (request.has_channel) setup.page = PageOf(context, pages, driver.uar_page_index);
  const auto cq = std::make_shared<CompletionQueue>(*this, std::move(setup));
  cq->ListenForArming();
  command.DriverReply(mlx5_ib_create_cq_resp{cq->number, 0});
  return cq;
}

void Card::ResizeCq(nic::CompletionQueue& cq, Command& command, uint32_t entries) {
  const auto driver = command.DriverRequest<mlx5_ib_resize_cq>();
  static_cast<CompletionQueue&>(cq).Resize(CompletionQueue::RingAt(driver.buf_addr, entries, driver.cqe_size));
}

std::shared_ptr<nic::SharedReceiveQueue> Card::CreateSrq(Context&, Command& command,
                                                         nic::SharedReceiveQueue::Setup setup) {
  const auto driver = command.DriverRequest<mlx5_ib_create_srq>();
  Require(setup.max_wr < kMaxRingEntries && setup.max_sge < kMaxReceiveWqeBytes / kOctoword);
  uint32_t count = 1;
  while (count <= setup.max_wr) count *= 2;
  uint32_t stride = 2 * kOctoword;
  while (stride < (setup.max_sge + 1) * kOctoword) stride *= 2;
  setup.max_wr = count - 1;
  const ReceiveRing ring = ReceiveRing::At(driver.buf_addr, count, stride, RecordAt(driver.db_addr));
  const auto srq =
      std::make_shared<SharedReceiveQueue>(*this, std::move(setup), ring, SharedReceiveQueue::Order::kLinkedList);
  srq->user_index = driver.uidx & kNumberMask;
  command.DriverReply(mlx5_ib_create_srq_resp{srq->number, 0});
  return srq;
}

Service Card::DriverService(const Command& command) const {
  const uint32_t flags = command.DriverRequest<mlx5_ib_create_qp>().flags;
  const bool is_target = flags & MLX5_QP_FLAG_TYPE_DCT;
  Require(is_target != ((flags & MLX5_QP_FLAG_TYPE_DCI) != 0));
  return is_target ? Service::kDcTarget : Service::kDcInitiator;
}

std::shared_ptr<nic::QueuePair> Card::CreateQp(Context& context, Command& command, nic::QueuePair::Setup setup) {
  const auto driver = command.DriverRequest<mlx5_ib_create_qp>();
  Require((driver.flags & ~kModelledQpFlags) == 0, EOPNOTSUPP);
  const bool is_target = setup.service == Service::kXrcTarget || setup.service == Service::kDcTarget;
  QueuePair::Rings rings = is_target ? QueuePair::Rings{} : RingsOf(driver, setup);
  if (rings.send_block_count != 0) rings.page = PageOf(context, pages, driver.bfreg_index);
  setup.capacity.max_recv_wr = rings.receive.count;
  setup.capacity.max_recv_sge = rings.receive.stride / kOctoword;

  const auto qp = std::make_shared<QueuePair>(*this, std::move(setup), std::move(rings));
  qp->user_index = driver.uidx & kNumberMask;
  qp->receive_completion_data_limit = ReceiveCompletionDataLimit(qp->setup, driver.flags);
  qp->takes_own_unicast = driver.flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC;
  qp->takes_own_multicast = driver.flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC;
  if (qp->service() == Service::kDcTarget) qp->dc_access_key = driver.access_key;
  if (driver.flags & MLX5_QP_FLAG_DCI_STREAM) {
    const auto [log_streams, log_fatal_count] = driver.dci_streams;
    Require(qp->service() == Service::kDcInitiator &&
            std::max(log_streams, log_fatal_count) <= DciStreams::kLogMaxStreams);
    qp->streams.emplace(log_fatal_count);
  }
  command.DriverReply(mlx5_ib_create_qp_resp{});
  return qp;
}

void Card::ReplyToQuery(const nic::QueuePair& qp, uint32_t mask, ib_uverbs_query_qp_resp& reply) {
  if (qp.service() != Service::kDcTarget) {
    // The driver answers from the logarithms of these, so never with 0.
    reply.max_rd_atomic = std::max<uint8_t>(reply.max_rd_atomic, 1);
    reply.max_dest_rd_atomic = std::max<uint8_t>(reply.max_dest_rd_atomic, 1);
    return;
  }
  const uint32_t extra = mask & ~kDcTargetQueries;
  Require(!quirks.dct_queries || (extra == 0 && qp.state() == IBV_QPS_RTR));
  if (extra != 0) {
    ReportOfCall("query-mask", qp).Number("mask", extra).Text("error", "EINVAL").Send();
  } else if (qp.state() < IBV_QPS_RTR) {
    ReportOfCall("dct-queried-early", qp).Send();
  }
}

void Card::ReplyToModify(nic::QueuePair& qp, ibv_qp_state previous, Command& command) {
  if (qp.state() == IBV_QPS_SQD && previous != IBV_QPS_SQD) ReportOfCall("moved-to-sqd", qp).Send();
  command.DriverReply(mlx5_ib_modify_qp_resp{sizeof(mlx5_ib_modify_qp_resp), qp.number, 0, 0});
}

}  // namespace wqekit::nic::mlx5
