#include "nic/core/queue_pair.h"

#include <cstring>

#include "nic/core/unmodelled.h"

namespace wqekit::nic {

QueuePair::QueuePair(Adapter& owner, Setup requested)
    : adapter(owner),
      engine(owner.engine),
      setup(std::move(requested)),
      number(owner.queue_pairs.Add(this)),
      requester(*this),
      responder(*this) {}

QueuePair::~QueuePair() {
  engine.observers.Tell(&Observer::OnQueuePair, *this, Change::kDestroyed);
  requester.Reset();
  engine.Forget(*this);
  ForgetUnmodelled(*this);
  adapter.queue_pairs.Remove(number);
}

void QueuePair::MoveTo(ibv_qp_state state) {
  const ibv_qp_state previous = state_;
  state_ = state;
  if (state == IBV_QPS_RESET) {
    attributes = {};
    requester.Reset();
    responder.Reset();
    engine.Forget(*this);
    ForgetUnmodelled(*this);
  }
  port = adapter.FindPort(attributes.port_num);
  if (port != nullptr) {
    peer = {{}, attributes.path.dlid, port->address.network, attributes.path.is_global};
    std::memcpy(peer.gid.data(), attributes.path.dgid, peer.gid.size());
  }
  OnStateChange();
  if (state == IBV_QPS_ERR && previous != IBV_QPS_ERR) {
    engine.Watch(*this);
    if (setup.srq) events.Raise(IBV_EVENT_QP_LAST_WQE_REACHED);
  }
  if (state >= IBV_QPS_RTS) engine.Schedule(*this);
  engine.observers.Tell(&Observer::OnQueuePair, *this, Change::kUpdated);
}

void QueuePair::Fail(ibv_event_type event) {
  if (state_ == IBV_QPS_ERR) return;
  events.Raise(event);
  MoveTo(IBV_QPS_ERR);
}

void QueuePair::Run() {
  if (requester.Run()) engine.Schedule(*this);
  if (state_ == IBV_QPS_ERR) responder.Flush();
  if (state_ == IBV_QPS_SQD && attributes.en_sqd_async_notify && requester.idle()) {
    attributes.en_sqd_async_notify = 0;
    events.Raise(IBV_EVENT_SQ_DRAINED);
  }
}

}  // namespace wqekit::nic
