// Completion queues, and receive memory pools, which is firmware's name for shared receive queues.
#include "nic/mlx5/completion_queue.h"
#include "nic/mlx5/firmware/commands.h"

namespace wqekit::nic::mlx5::firmware {

Created CreateCq(Call& call) {
  // 64 bytes, 128, and 128 with the first half as padding.
  constexpr uint32_t kLastEntrySize = 2;
  call.NotModelledIfSet({cqc::cqe_comp_en});
  if (call.Get(cqc::c_eqn) > kEventQueue) {
    call.Refuse(kUnknownObject, cqc::c_eqn, "no EQ has that number; mlx5dv_devx_query_eqn gives one");
  }
  Umems umems;
  CompletionQueue::Setup setup;
  setup.ring.entry_bytes = sizeof(mlx5_cqe64) * (call.GetWithin(cqc::cqe_sz, 0, kLastEntrySize) == 0 ? 1 : 2);
  setup.ring.count = 1u << call.GetWithin(cqc::log_cq_size, 0, Log2(kMaxCqEntries));
  setup.ring.entries = PlaceRing(call, create_cq::cq_umem_id, create_cq::cq_umem_offset,
                                 uint64_t{setup.ring.count} * setup.ring.entry_bytes, umems);
  setup.record = PlaceRecord(call, cqc::dbr_umem_id, cqc::dbr_addr, umems);
  setup.is_collapsed = call.Get(cqc::cc);
  setup.ignores_overrun = call.Get(cqc::oi) || setup.is_collapsed;
  // Only arming needs a page, and whether firmware insists on one is unknown.
  if (call.Get(cqc::uar_page) != 0) setup.page = call.GetObject(cqc::uar_page, call.card.pages, "UAR");

  const auto cq = std::make_shared<Made<CompletionQueue>>(call.card, std::move(setup));
  cq->umems = std::move(umems);
  cq->channel = {cq->completion_subscriptions, 0};
  cq->events = {cq->async_subscriptions, 0};
  return {cq, cq->number};
}

Created CreateRmp(Call& call) {
  enum WqType { kLinkedList, kCyclic };
  if (call.Get(wq::wq_type) > kCyclic) call.NotModelled(wq::wq_type);
  using Order = SharedReceiveQueue::Order;
  Order order = Order::kLinkedList;
  if (call.Get(wq::wq_type) == kCyclic)
    order = call.Get(rmpc::basic_cyclic_rcv_wqe) ? Order::kBasicCyclic : Order::kCyclic;
  const uint32_t header_octowords = order == Order::kBasicCyclic ? 0 : 1;

  Umems umems;
  ReceiveRing ring;
  ring.count = 1u << call.GetWithin(wq::log_wq_sz, 0, Log2(kMaxRingEntries));
  ring.stride = 1u << call.GetWithin(wq::log_wq_stride, Log2(kOctoword) + header_octowords, Log2(kMaxReceiveWqeBytes));
  ring.entries = PlaceRing(call, wq::wq_umem_id, wq::wq_umem_offset, uint64_t{ring.count} * ring.stride, umems);
  ring.record = PlaceRecord(call, wq::dbr_umem_id, wq::dbr_addr, umems);
  SharedReceiveQueue::Setup setup;
  setup.pd = call.GetObject(wq::pd, call.card.domains, "PD");
  setup.max_wr = ring.count;
  setup.max_sge = ring.stride / kOctoword - header_octowords;

  const auto rmp = std::make_shared<Made<SharedReceiveQueue>>(call.card, std::move(setup), ring, order);
  rmp->umems = std::move(umems);
  return {rmp, rmp->number};
}

}  // namespace wqekit::nic::mlx5::firmware
