#include "nic/watch/watcher.h"

#include "nic/hooks/trap.h"
#include "nic/nic.h"
#include "nic/watch/completion_view.h"
#include "nic/watch/holding.h"
#include "nic/watch/lifetime.h"
#include "nic/watch/passing.h"
#include "nic/watch/receives.h"
#include "nic/watch/stalls.h"
#include "nic/watch/view_table.h"

namespace wqekit::nic::watch {
namespace {

constexpr int kCqeOpcodeShift = 4;

bool IsDeviceThread() {
  clockid_t own;
  return pthread_getcpuclockid(pthread_self(), &own) == 0 && own == Nic::Get().thread.cpu_clock();
}

class Watcher final : public Observer, public Policy, public Ledgers {
 public:
  explicit Watcher(Engine& engine) : engine_(engine) { engine.scheduler.Add(*this); }
  ~Watcher() override { engine_.scheduler.Remove(*this); }

  SendLedger* Find(const QueuePair* qp) override {
    if (last_found_ != nullptr && &last_found_->qp == qp) return last_found_;
    const auto found = senders_.find(qp);
    return found == senders_.end() ? nullptr : last_found_ = &found->second;
  }

  void CatchUpWithAll() override {
    completions_.Sweep([](CompletionView& view) { view.CatchUp(); });
  }

  void OnQueuePair(const QueuePair& qp, Change change) override {
    TakeUnmappings();
    const bool is_gone = change == Change::kDestroyed;
    receives_.Update(qp, is_gone);
    // The library is about to read the ring, and the CQ may be destroyed next.
    if (is_gone && qp.setup.send_cq) {
      if (CompletionView* view = ViewOf(*qp.setup.send_cq)) view->Reveal(false);
    }
    // A drained queue's WQEs may be rewritten, and in the other states the card has let go of them.
    if (is_gone || qp.state() != IBV_QPS_RTS) Forget(qp);
  }

  void OnClosing(const QueuePair& qp) override {
    if (SendLedger* ledger = Find(&qp)) {
      ledger->cq.CatchUp();
      ledger->end_mark.Send();
      stalls_.Audit(*ledger, engine_.clock.Now());
    }
    receives_.OnClosing(qp);
  }

  void OnKey(const Key& key, Change change) override {
    TakeUnmappings();
    if (change == Change::kUpdated) return regions_.Update(key);
    const Region region = regions_.Forget(key);
    // A key that still has an owner goes with its whole context, and so with its queue pairs.
    if (key.owner == nullptr) OnLoss(key, region, {key.value, {}, pthread_self()});
  }

  void OnRung(const QueuePair& qp, uint16_t counter, uint16_t end) override {
    const auto& own = static_cast<const mlx5::QueuePair&>(qp);
    TakeUnmappings();
    if (qp.state() != IBV_QPS_RTS || !qp.setup.send_cq ||
        static_cast<uint16_t>(end - counter) > own.rings().send_block_count) {
      return Forget(qp);
    }
    SendLedger* ledger = Find(&qp);
    if (ledger == nullptr)
      ledger = &senders_.try_emplace(&qp, own, *ViewOf(*qp.setup.send_cq), placements_).first->second;
    if (!std::exchange(ledger->awaits_answer, true)) unanswered_.push_back(&qp);
    while (counter != end) {
      Posted& posted = ledger->Enter(counter, static_cast<uint16_t>(end - counter), qp.post_site);
      posted.rung_at = passed_at_;
      counter = static_cast<uint16_t>(counter + posted.blocks);
      passing_.Check(*ledger, posted);
      if (regions_.has_unmapped()) CheckPages(*ledger, posted);
    }
    if (!IsDeviceThread()) ledger->poster = pthread_self();
    if (ledger->cq.poller() == CompletionView::Poller::kLibrary || engine_.clock.stopped()) return;
    const Nanoseconds now = engine_.clock.Now();
    ledger->cq.Hide(now);
    if (MayHold(*ledger)) holding_.OnDoorbell(now);
  }

  void OnPostRefused(const QueuePair& qp) override {
    if (SendLedger* ledger = Find(&qp)) Stalls::CheckRefusal(*ledger, engine_.sites.Current());
    if (qp.state() >= IBV_QPS_RTS) return;
    Report("post-refused-not-ready").On(qp).Site(engine_.sites.Current()).Number("state", qp.state()).Send();
  }

  void OnReceivesPosted(QueuePair* qp, SharedReceiveQueue* srq) override {
    if (qp != nullptr) receives_.CatchUp(*qp, engine_.sites.Current());
    if (srq != nullptr) receives_.CatchUp(*srq, engine_.sites.Current());
  }

  void OnFetch(const QueuePair& qp, Work& work) override {
    SendLedger* ledger = engine_.sites.enabled ? Find(&qp) : nullptr;
    const uint64_t serial = ledger == nullptr ? 0 : ledger->After(work.tag) - 1;
    if (ledger != nullptr && ledger->has(serial)) work.site = ledger->at(serial).site;
  }

  void OnRequest(const QueuePair& qp, const Request& request) override {
    if (!request.is_first()) return;
    TakeUnmappings();
    const bool is_local = NodeOf(request.source) == engine_.node();
    local_sender_ = is_local ? engine_.FindQueuePair(request.source, request.source_qpn) : nullptr;
    if (request.operation != Operation::kRead) NoteAnswer(qp, is_local);
    if (request.operation != Operation::kSend) CheckVisit(qp, request);
    receives_.OnRequest(qp, request, regions_);
  }

  void OnPlace(Payload target, bool in_completion) override { placements_.Add(target, in_completion); }

  void OnRetire(const QueuePair& qp, const Work&) override {
    if (SendLedger* ledger = Find(&qp)) ledger->moved_at = passed_at_;
  }

  void OnCompletion(const QueuePair& qp, const CompletionQueue& cq, const uint8_t* entry, size_t) override {
    CompletionView* view = ViewOf(cq);
    if (view == nullptr) return;
    TakeUnmappings();
    const auto& cqe = *reinterpret_cast<const mlx5_cqe64*>(entry);
    const int opcode = cqe.op_own >> kCqeOpcodeShift;
    const bool is_send = opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR;
    view->MakeRoom();
    SendLedger* sender = Find(is_send ? &qp : local_sender_);
    if (is_send) {
      if (sender != nullptr) view->AddSend(*sender, be16toh(cqe.wqe_counter));
      return;
    }
    const Work* work =
        sender == nullptr || opcode == MLX5_CQE_RESP_ERR ? nullptr : sender->qp.requester.oldest_unfinished();
    if (work != nullptr) view->AddReceive(*sender, work->tag);
    const uint64_t serial = work == nullptr ? 0 : sender->After(work->tag) - 1;
    for (const Filled& filled : receives_.filled) {
      const bool is_this =
          filled.qpn == qp.number && filled.slot == be16toh(cqe.wqe_counter) && opcode != MLX5_CQE_RESP_ERR;
      if (is_this) view->arrivals.Add({filled, view->next_index(), local_sender_, serial});
    }
  }

  void OnPoll(CompletionQueue& cq) override {
    CompletionView* view = ViewOf(cq);
    if (view == nullptr) return;
    const bool was_held = view->poller() == CompletionView::Poller::kUnknown;
    view->OnPoll();
    if (was_held) engine_.scheduler.Reconsider();
  }

  void OnPolled(CompletionQueue& cq, uint32_t count) override {
    TakeUnmappings();
    if (CompletionView* view = ViewOf(cq)) view->OnPolled(count);
  }

  void OnPass(Nanoseconds now) override {
    passed_at_ = now;
    stalls_.NoteProgress();
    holding_.OnPass();
    TakeUnmappings();
  }

  void OnAudit() override {
    const Nanoseconds now = engine_.clock.Now();
    for (auto& [qp, ledger] : senders_) {
      stalls_.Audit(ledger, now);
      ledger.end_mark.Audit();
    }
    receives_.Audit();
    completions_.Sweep([](CompletionView& view) { view.Audit(); });
  }

  bool Reaches(const Request& request) override {
    if (!IsNotice(request)) return true;
    TakeNotice(request, std::nullopt);
    return false;
  }

  Nanoseconds HoldUntil(Stage stage, const QueuePair& qp, const Work* work) override {
    if (stage != Stage::kComplete || !work->signaled) return 0;
    const SendLedger* ledger = Find(&qp);
    return ledger != nullptr && MayHold(*ledger) ? holding_.Until(engine_.clock.Now()) : 0;
  }

 private:
  void Forget(const QueuePair& qp) {
    last_found_ = nullptr;
    senders_.erase(&qp);
    stalls_.Forget(qp);
  }

  // Null for an EFA card's.
  CompletionView* ViewOf(const CompletionQueue& cq) {
    if (CompletionView* known = completions_.Find(cq)) return known;
    auto* own = dynamic_cast<mlx5::CompletionQueue*>(cq.adapter.completion_queues.Find(cq.number));
    return own == nullptr ? nullptr : &completions_.Of(cq, *own, static_cast<Ledgers&>(*this));
  }

  void TakeNotice(const Request& notice, std::optional<pthread_t> thread) {
    SendLedger* ledger = Find(engine_.FindQueuePair(notice.destination, notice.destination_qpn));
    if (ledger != nullptr) CheckRemoteLoss(*ledger, notice, thread);
  }

  // A stepped device holds everything until the next step anyway.
  bool MayHold(const SendLedger& ledger) const {
    return ledger.cq.poller() != CompletionView::Poller::kLibrary && !ledger.cq.can_be_veiled() &&
           !ledger.cq.is_armed() && !engine_.clock.stopped();
  }

  // A message that comes in may be the reply to any that went out. Within a process, a connected queue pair hears only
  // from its own peer.
  void NoteAnswer(const QueuePair& responder, bool is_local) {
    const auto answer = [&](const QueuePair* qp) {
      SendLedger* ledger = Find(qp);
      if (ledger == nullptr || qp == local_sender_) return ledger == nullptr;
      ledger->Answer(ledger->end(), true);
      // A send's completion comes before the reply to it.
      if (holding_.End(engine_.clock.Now())) engine_.scheduler.Reconsider();
      return true;
    };
    if (is_local && IsConnected(responder.service())) return static_cast<void>(answer(&responder));
    const auto is_answered = [&](const QueuePair* qp) {
      if (!answer(qp)) return false;
      if (SendLedger* ledger = Find(qp)) ledger->awaits_answer = false;
      return true;
    };
    unanswered_.erase(std::remove_if(unanswered_.begin(), unanswered_.end(), is_answered), unanswered_.end());
  }

  void CheckVisit(const QueuePair& qp, const Request& request) {
    regions_.NoteVisit(qp, request);
    if (!regions_.has_unmapped()) return;
    const KeyTable& keys = qp.adapter.keys;
    if (!regions_.IsStale(keys,
                          Buffer::Of(keys, {nullptr, request.remote_address, request.rkey, request.message_length})))
      return;
    Report report("stale-registration");
    report.On(qp).Key(request.rkey).Text("operation", "peer's request").Wide("address", request.remote_address).Send();
  }

  void CheckPages(SendLedger& ledger, const Posted& posted) {
    for (const std::vector<Buffer>* buffers : {&posted.sources, &posted.targets}) {
      for (const Buffer& buffer : *buffers) {
        if (!regions_.IsStale(ledger.qp.adapter.keys, buffer)) continue;
        ledger.About("stale-registration", posted)
            .Site(posted.site)
            .Key(buffer.key)
            .Wide("address", buffer.named.start)
            .Send();
      }
    }
  }

  void TakeUnmappings() override {
    while (const std::optional<Unmapping> unmapping = TakeUnmapping()) {
      regions_.Unmap(*unmapping, [&](const Key& key, const Region& region) {
        OnLoss(key, region, {key.value, {unmapping->start, unmapping->length}, unmapping->thread});
      });
    }
  }

  void OnLoss(const Key& key, const Region& region, const Loss& loss) {
    for (auto& [qp, ledger] : senders_) {
      if (&qp->adapter == &key.adapter) CheckLocalLoss(ledger, loss);
    }
    for (const auto& [number, cq] : key.adapter.completion_queues) {
      if (CompletionView* view = completions_.Find(*cq)) CheckArrivals(*view, key.adapter, loss, *this);
    }
    for (const Visitor& visitor : region.visitors) {
      const QueuePair* responder = key.adapter.queue_pairs.Find(visitor.responder_qpn);
      if (responder == nullptr || responder->state() < IBV_QPS_RTR || responder->state() == IBV_QPS_ERR) continue;
      const Request notice = NoticeOf(key, loss.unmapped, *responder, visitor);
      if (NodeOf(visitor.address) == engine_.node()) {
        TakeNotice(notice, loss.thread);
      } else if (Link* link = engine_.link()) {
        link->Send(notice, Payload());
      }
    }
  }

  Engine& engine_;
  Placements placements_;
  Regions regions_;
  Stalls stalls_;
  Passing passing_{*this};
  Holding holding_;
  ViewTable<CompletionView> completions_;
  Receives receives_;
  std::unordered_map<const QueuePair*, SendLedger> senders_;
  SendLedger* last_found_ = nullptr;
  std::vector<const QueuePair*> unanswered_;
  // Of the request that is running, if it is from this process.
  const QueuePair* local_sender_ = nullptr;
  // Near enough to the present for stalls, and free.
  Nanoseconds passed_at_ = engine_.clock.Now();
};

// The child of a fork has another engine, and so starts afresh.
const Engine* watched = nullptr;
Watcher* watcher = nullptr;
uint32_t users = 0;

}  // namespace

void Start(Engine& engine) {
  if (std::exchange(watched, &engine) != &engine) users = 0;
  if (users++ != 0) return;
  auto made = std::make_unique<Watcher>(engine);
  watcher = made.get();
  engine.Introduce(*watcher);
  engine.observers.Add(std::move(made));
  hooks::DemandTrap(hooks::TrapDemand::kOwnRings);
}

void Stop(Engine& engine) {
  if (--users == 0) engine.observers.Remove(*watcher);
}

}  // namespace wqekit::nic::watch
