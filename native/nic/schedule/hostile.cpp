#include "nic/schedule/hostile.h"

#include <algorithm>
#include <utility>

#include "nic/core/ordering.h"
#include "nic/hooks/trap.h"

namespace wqekit::nic::schedule {
namespace {

using Remainder = Plan::Remainder;

// Most races need one thing to be late and the rest to be prompt, which even chances seldom give. So seeds take turns
// to favour a few liberties, and any eight in a row favour them all.
constexpr unsigned kFavouredBySeed[] = {
    0,
    1 << kQueueOrder,
    1 << kLateCompletion | 1 << kDcOrder | 1 << kSrdOrder,
    1 << kPassing | 1 << kPoison,
    1 << kRelaxedOrder | 1 << kReread,
    1 << kLateFetch,
    1 << kLateRead | 1 << kLateData,
    0,
};

// A short program gives a liberty only one chance, so at first a favoured one is always taken. Later it is now and then
// left out, or a loop would meet it at the same request every time round.
constexpr uint64_t kFirstWqes = 8;

const char* NameOf(const Work& work) {
  const Operation operation = work.request.operation;
  if (operation == Operation::kSend) return "send";
  if (operation == Operation::kWrite) return "write";
  if (operation == Operation::kRead) return "read";
  if (IsAtomic(operation)) return "atomic";
  if (work.local == Local::kOther) return "WQE";
  return work.local == Local::kCopy ? "copy" : "UMR";
}

uint32_t LengthOf(const Work& work) { return static_cast<uint32_t>(work.segments.bytes()); }

bool HasSourceInMemory(const Work& work) {
  const auto is_pointer = [](const Segment& segment) { return segment.inline_data == nullptr && segment.length != 0; };
  return !Fetches(work.request.operation) && std::any_of(work.segments.begin(), work.segments.end(), is_pointer);
}

const Address& DestinationOf(const QueuePair& qp, const Work& work) {
  return IsConnected(qp.service()) ? qp.peer : work.request.destination;
}

// Poison in its target would then spoil its source.
bool ReadsItsOwnTarget(const QueuePair& qp, const Work& work) {
  const uint64_t source = work.request.remote_address;
  return NodeOf(DestinationOf(qp, work)) == qp.engine.node() &&
         std::any_of(work.segments.begin(), work.segments.end(), [&](const Segment& target) {
           return target.address < source + LengthOf(work) && source < target.address + target.length;
         });
}

double Milliseconds(Nanoseconds time) { return static_cast<double>(time) / kMillisecond; }

}  // namespace

Hostile::Hostile(Engine& engine, uint64_t seed, Liberties allowed, const std::string& journal_folder)
    : engine_(engine),
      allowed_(allowed),
      favoured_(allowed & Liberties(kFavouredBySeed[seed % std::size(kFavouredBySeed)])),
      journal_(engine.clock, journal_folder),
      patience_(engine.clock.Now()) {
  engine.random = Random(seed);
}

Hostile::Queue& Hostile::QueueOf(const QueuePair& qp) {
  const auto [entry, is_new] = queues_.try_emplace(&qp);
  if (is_new) {
    // All processes have the same seed, and the two ends of a connection should not act in step.
    const bool is_remote = IsConnected(qp.service()) && NodeOf(qp.peer) != engine_.node();
    const uint64_t end = is_remote ? qp.attributes.dest_qp_num * 2 + (NodeOf(qp.peer) < engine_.node()) : 0;
    entry->second.doorbells = Random(engine_.random.Next()).Fork(end);
    entry->second.wqes = Random(engine_.random.Next()).Fork(end);
    entry->second.lags = entry->second.wqes.Fork(1);
    patience_.CountQueuePair();
  }
  return entry->second;
}

void Hostile::OnForget(const QueuePair& qp) {
  queues_.erase(&qp);
  laggards_.Forget(qp);
  if (starved_.qp == &qp) starved_ = {};
  if (rung_last_ == &qp) rung_last_ = nullptr;
}

bool Hostile::Takes(Liberty liberty, Random& random) const {
  uint64_t in_sixteen = favoured_.none() ? 6 : 1;
  if (favoured_[liberty]) in_sixteen = wqes_ <= kFirstWqes ? 16 : 15;
  if (liberty == kByteOrder) in_sixteen = 15;
  return random.Below(16) < in_sixteen && Allows(liberty);
}

Nanoseconds Hostile::Hold(Liberty liberty, Nanoseconds start, Random& random) {
  const bool is_long = favoured_[liberty] || liberty == kByteOrder || (favoured_.none() && random.Below(2) == 0);
  return patience_.Hold(start, is_long, random);
}

void Hostile::NoteHold(const Turn& turn, Liberty liberty, const char* what, Nanoseconds until) {
  journal_.Note(liberty, "the %s on QP 0x%x %s for %.2f ms", NameOf(turn.work), turn.qp.number, what,
                Milliseconds(until - turn.now));
}

Nanoseconds Hostile::HoldUntil(Stage stage, const QueuePair& qp, const Work* work) {
  if (stage == Stage::kComplete) return work->plan.complete_at;
  if (stage == Stage::kRespond) return work->plan.remainder_at;
  // Holding any other queue pair would let the one rung last get ahead of it.
  if (!Allows(kQueueOrder) && &qp != rung_last_) return 0;
  if (stage != Stage::kFetch) return stage == Stage::kGather ? work->plan.gather_at : work->plan.remainder_at;
  const auto known = queues_.find(&qp);
  return known == queues_.end() ? 0 : known->second.fetch_at;
}

void Hostile::OnDoorbell(const QueuePair& qp) {
  if (std::exchange(rung_last_, &qp) != &qp && !Allows(kQueueOrder)) engine_.scheduler.Reconsider();
  Queue& queue = QueueOf(qp);
  Random random(queue.doorbells.Next());
  const Nanoseconds now = engine_.clock.Now();
  patience_.CountTime(now);
  queue.last_doorbell = ++doorbells_;
  if (std::exchange(queue.awaits_fetch, true)) return;
  queue.first_doorbell = doorbells_;
  if (Takes(kLateFetch, random) && !patience_.is_spent()) {
    queue.fetch_at = Hold(kLateFetch, now, random);
    laggards_.Add({&qp, "request", doorbells_, queue.fetch_at});
    journal_.Note(kLateFetch, "the WQEs rung on QP 0x%x were left in their ring for %.2f ms", qp.number,
                  Milliseconds(queue.fetch_at - now));
  } else if (Allows(kEarlyFetch) && hooks::IsInOwnDoorbell()) {
    journal_.Note(kEarlyFetch, "the WQEs rung on QP 0x%x were fetched at the instant of their doorbell", qp.number);
  }
}

Lag Hostile::LagOf(const QueuePair& qp) {
  Queue& queue = QueueOf(qp);
  Random random(queue.lags.Next());
  const Nanoseconds now = engine_.clock.Now();
  if (!Takes(kSrdOrder, random) || patience_.is_spent()) return {};
  // While one request lags, most of those behind it go ahead.
  if (now < queue.lags_until) return {random.Below(4) == 0 ? random.Below(Lag::kMostPlaces + 1) : 0, queue.lags_until};
  queue.lags_until = Hold(kSrdOrder, now, random);
  journal_.Note(kSrdOrder, "a request on QP 0x%x gave way to later ones for up to %.2f ms", qp.number,
                Milliseconds(queue.lags_until - now));
  return {Lag::kMostPlaces - random.Below(Lag::kMostPlaces / 2), queue.lags_until};
}

void Hostile::OnShuffled(const QueuePair& qp) {
  journal_.Note(kSrdOrder, "a request on QP 0x%x overtook one that was posted earlier", qp.number);
}

void Hostile::MakePlan(const QueuePair& qp, Work& work) {
  Queue& queue = QueueOf(qp);
  queue.awaits_fetch = false;
  Turn turn{qp, queue, work, Random(queue.wqes.Next()), engine_.clock.Now()};
  patience_.CountWqe();
  patience_.CountTime(turn.now);
  ++wqes_;
  work.plan.serial = queue.first_doorbell;
  if (starved_.qp == &qp) work.plan.gather_at = std::max(work.plan.gather_at, starved_.until);
  if (patience_.is_spent() || work.status != IBV_WC_SUCCESS || work.segments.bytes() > kMaxMessageBytes) return;
  PlanStart(turn);
  PlanRemainder(turn);
  PlanCompletion(turn);
  // A relaxed write is held only if its key turns out to be relaxed.
  const bool lands_late = TakesEffectLater(work) && work.plan.remainder != Remainder::kRelaxedData;
  const Nanoseconds lands_at = lands_late ? work.plan.remainder_at : work.plan.gather_at;
  if (lands_at > turn.now) laggards_.Add({&qp, NameOf(work), queue.last_doorbell, lands_at});
}

void Hostile::PlanStart(Turn& turn) {
  Plan& plan = turn.work.plan;
  const auto hold = [&](Liberty liberty, const char* what) {
    const Nanoseconds until = Hold(liberty, turn.now, turn.random);
    NoteHold(turn, liberty, what, until);
    plan.gather_at = std::max(plan.gather_at, until);
    return until;
  };
  plan.gives_way = turn.qp.service() == Service::kDcInitiator && Allows(kDcOrder);
  const bool delivers =
      turn.work.request.operation == Operation::kSend || turn.work.request.operation == Operation::kWrite;
  if (Takes(kQueueOrder, turn.random) && starved_.until <= turn.now) {
    starved_ = {&turn.qp, hold(kQueueOrder, "was starved, with all behind it,")};
  } else if (Takes(kDcOrder, turn.random) && plan.gives_way && turn.queue.gives_way_until <= turn.now) {
    turn.queue.gives_way_until = hold(kDcOrder, "gave way to other streams and targets");
  } else if (Takes(kLateRead, turn.random) && (HasSourceInMemory(turn.work) || turn.work.local == Local::kCopy)) {
    hold(kLateRead, "left its source unread");
  } else if (Takes(kLateData, turn.random) && delivers) {
    hold(kLateData, "kept its data from landing");
  }
}

void Hostile::Postpone(Turn& turn, Liberty liberty, Remainder remainder, uint32_t bytes, const char* what) {
  Plan& plan = turn.work.plan;
  plan.remainder = remainder;
  plan.bytes = bytes;
  plan.remainder_at = Hold(liberty, std::max(turn.now, plan.gather_at), turn.random);
  NoteHold(turn, liberty, what, plan.remainder_at);
}

void Hostile::PlanRemainder(Turn& turn) {
  Work& work = turn.work;
  if (work.request.operation == Operation::kLocal) {
    if (work.local == Local::kOther || !Takes(kPassing, turn.random)) return;
    work.plan.passable = true;
    return Postpone(turn, kPassing, Remainder::kLocalOperation, 0, "was left unfinished");
  }
  if (!IsReliable(turn.qp.service()) || LengthOf(work) == 0) return;
  constexpr uint32_t kWord = sizeof(uint64_t);
  const bool splits = LengthOf(work) > kWord && (IsPlainWrite(work) || work.request.operation == Operation::kRead);
  if (Takes(kByteOrder, turn.random) && splits) {
    const uint32_t first_half = std::max(kWord, LengthOf(work) / 2 / kWord * kWord);
    return Postpone(turn, kByteOrder, Remainder::kData, first_half, "placed its end, and kept its first half back");
  }
  if (PlanResult(turn) || PlanRelaxedWrite(turn)) return;
  if (Takes(kReread, turn.random) && HasSourceInMemory(work)) {
    Postpone(turn, kReread, Remainder::kRereading, 0, "lost its acknowledgement, and waited to read its source again");
  }
}

bool Hostile::PlanResult(Turn& turn) {
  Work& work = turn.work;
  if (!Fetches(work.request.operation)) return false;
  work.plan.passable = Takes(kPassing, turn.random);
  work.plan.poisons =
      Takes(kPoison, turn.random) && work.request.operation == Operation::kRead && !ReadsItsOwnTarget(turn.qp, work);
  if (!work.plan.passable && !work.plan.poisons && !Takes(kLateData, turn.random)) return false;
  const Liberty liberty = work.plan.passable ? kPassing : work.plan.poisons ? kPoison : kLateData;
  Postpone(turn, liberty, Remainder::kData, LengthOf(work), "kept its result back");
  if (work.plan.poisons) {
    journal_.Note(kPoison, "the read on QP 0x%x filled its target with 0x%x until its data was due", turn.qp.number,
                  Plan::kPoison);
  }
  return true;
}

// Only the responder knows whether the key is relaxed, so nothing is noted until the write has been passed.
bool Hostile::PlanRelaxedWrite(Turn& turn) {
  Plan& plan = turn.work.plan;
  const bool may_be_relaxed = turn.qp.service() != Service::kSrd && turn.work.request.rkey != turn.queue.strict_key;
  if (!Takes(kRelaxedOrder, turn.random) || !IsPlainWrite(turn.work) || !may_be_relaxed) return false;
  const Nanoseconds start = std::max(turn.now, plan.gather_at);
  if (turn.queue.relaxed_until <= turn.now) {
    plan.remainder_at = turn.queue.relaxed_until = Hold(kRelaxedOrder, start, turn.random);
  } else if (turn.random.Below(2) == 0) {
    plan.remainder_at = patience_.Hold(start, false, turn.random);
  } else {
    return false;
  }
  plan.remainder = Remainder::kRelaxedData;
  plan.bytes = LengthOf(turn.work);
  plan.passable = true;
  return true;
}

void Hostile::PlanCompletion(Turn& turn) {
  Plan& plan = turn.work.plan;
  if (!Takes(kLateCompletion, turn.random) || !turn.work.signaled) return;
  plan.complete_at = Hold(kLateCompletion, std::max({turn.now, plan.gather_at, plan.remainder_at}), turn.random);
  NoteHold(turn, kLateCompletion, "had its completion held back", plan.complete_at);
}

void Hostile::OnStage(Stage stage, const QueuePair& qp, const Work& work) {
  if (stage == (TakesEffectLater(work) ? Stage::kScatter : Stage::kGather)) NoteOvertaking(qp, work);
  if (stage != Stage::kGather) return;
  Queue& queue = QueueOf(qp);
  if (work.has_strict_key) {
    queue.strict_key = work.request.rkey;
    queue.relaxed_until = 0;
  }
  if (work.plan.complete_at > queue.completion_at) {
    queue.completion_at = work.plan.complete_at;
    queue.held_completion = NameOf(work);
  }
}

void Hostile::NoteOvertaking(const QueuePair& qp, const Work& work) {
  const Laggards::Laggard* earlier = laggards_.OvertakenBy(qp, work.plan.serial, engine_.clock.Now());
  if (earlier == nullptr || !Allows(kQueueOrder)) return;
  journal_.Note(kQueueOrder, "the %s on QP 0x%x landed before the %s that was posted earlier on QP 0x%x", NameOf(work),
                qp.number, earlier->name, earlier->qp->number);
}

void Hostile::OnPassing(const QueuePair& qp, const Work& earlier, const Work& later) {
  if (!earlier.all_sent) {
    journal_.Note(kDcOrder, "the %s on QP 0x%x overtook the earlier %s, which had another stream or target",
                  NameOf(later), qp.number, NameOf(earlier));
  } else if (earlier.plan.remainder == Remainder::kRelaxedData) {
    journal_.Note(kRelaxedOrder, "the %s on QP 0x%x landed before an earlier write through a relaxed key",
                  NameOf(later), qp.number);
  } else {
    journal_.Note(kPassing, "the unfenced %s on QP 0x%x passed the %s that was posted before it", NameOf(later),
                  qp.number, NameOf(earlier));
  }
}

void Hostile::OnReceiveDue(const QueuePair& qp) {
  const auto known = queues_.find(&qp);
  if (known == queues_.end() || known->second.completion_at <= engine_.clock.Now()) return;
  journal_.Note(kLateCompletion, "a receive on QP 0x%x completed before the %s that had already gone out on it",
                qp.number, known->second.held_completion);
}

}  // namespace wqekit::nic::schedule
