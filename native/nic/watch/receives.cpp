#include "nic/watch/receives.h"

#include <algorithm>

namespace wqekit::nic::watch {
namespace {

bool TakesFrom(const QueuePair& qp, const SharedReceiveQueue& srq) {
  if (qp.service() != Service::kXrcTarget) return qp.setup.srq.get() == &srq;
  return &qp.adapter == &srq.adapter && srq.setup.xrcd && srq.setup.xrcd->identity == qp.setup.xrcd->identity;
}

}  // namespace

void Receives::Update(const QueuePair& qp, bool is_gone) {
  const auto* own = is_gone ? nullptr : dynamic_cast<const mlx5::QueuePair*>(&qp);
  if (own == nullptr || qp.state() == IBV_QPS_RESET || qp.state() == IBV_QPS_ERR) {
    own_.erase(&qp);
  } else if (own_.count(&qp) == 0) {
    own_[&qp] = own->rings().receive.count == 0 ? nullptr : std::make_unique<ReceiveLedger>(*own);
  }
}

ReceiveLedger& Receives::LedgerOf(const SharedReceiveQueue& srq) {
  return shared_.Of(srq, static_cast<const mlx5::SharedReceiveQueue&>(srq));
}

void Receives::CatchUp(const QueuePair& qp, uint32_t site) {
  const auto found = own_.find(&qp);
  if (found == own_.end()) return;
  if (found->second) found->second->CatchUp(qp, site);
  if (qp.setup.srq) LedgerOf(*qp.setup.srq).CatchUp(qp, site);
}

void Receives::CatchUp(const SharedReceiveQueue& srq, uint32_t site) {
  const auto user =
      std::find_if(own_.begin(), own_.end(), [&](const auto& entry) { return TakesFrom(*entry.first, srq); });
  if (user != own_.end()) LedgerOf(srq).CatchUp(*user->first, site);
}

void Receives::Audit() {
  for (const auto& [qp, ledger] : own_) {
    CatchUp(*qp, 0);
    if (ledger) ledger->overlap.Audit();
  }
  shared_.Sweep([](ReceiveLedger& ledger) { ledger.overlap.Audit(); });
}

void Receives::OnClosing(const QueuePair& qp) {
  CatchUp(qp, 0);
  const auto found = own_.find(&qp);
  if (found != own_.end() && found->second) found->second->overlap.Send();
  // A report names a queue pair, so it must come while that exists.
  shared_.Sweep([](ReceiveLedger& ledger) { ledger.overlap.Send(); });
}

void Receives::OnRequest(const QueuePair& qp, const Request& request, Regions& regions) {
  filled.clear();
  const bool is_send = request.operation == Operation::kSend;
  const auto found = is_send || (request.flags & Request::kImmediate) ? own_.find(&qp) : own_.end();
  if (found == own_.end()) return;
  const bool is_xrc = qp.service() == Service::kXrcTarget;
  const SharedReceiveQueue* srq =
      is_xrc ? qp.adapter.shared_receive_queues.Find(request.srq_number) : qp.setup.srq.get();
  ReceiveLedger* ledger = srq != nullptr ? &LedgerOf(*srq) : found->second.get();
  if (ledger == nullptr) return;
  ledger->CatchUp(qp, 0);
  if (is_send) ledger->CheckOldest(qp, regions, filled);
}

}  // namespace wqekit::nic::watch
