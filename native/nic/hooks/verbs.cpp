#include "nic/hooks/verbs.h"

#include <infiniband/verbs.h>

#include <array>
#include <unordered_map>

#include "nic/core/lasting.h"
#include "nic/hooks/trap.h"
#include "nic/nic.h"

namespace wqekit::nic::hooks {
namespace {

// Puts `Hook` in place of a provider's functions of one type. Each function that is replaced gets an entry point of its
// own, which knows it, so a call looks nothing up. `Hook` takes the real function as its first argument.
template <auto Hook>
class Redirect;

template <typename Result, typename... Arguments, Result (*Hook)(Result (*)(Arguments...), Arguments...)>
class Redirect<Hook> {
 public:
  using Function = Result (*)(Arguments...);

  // It needs no lock. With every entry point taken, the function stays as it is and the device thread does the work.
  static void Apply(Function& slot) {
    static constexpr auto kEntryPoints = EntryPoints(std::make_index_sequence<kCapacity>());
    const Function present = slot;
    for (size_t index = 0; present != nullptr && index < kCapacity && present != kEntryPoints[index]; ++index) {
      Function known = real_[index].load();
      if (known == nullptr && real_[index].compare_exchange_strong(known, present)) known = present;
      if (known == present) return __atomic_store_n(&slot, kEntryPoints[index], __ATOMIC_RELEASE);
    }
  }

 private:
  static constexpr size_t kCapacity = 8;

  template <size_t Index>
  static Result Enter(Arguments... arguments) {
    return Hook(real_[Index].load(std::memory_order_relaxed), arguments...);
  }

  template <size_t... Indexes>
  static constexpr std::array<Function, kCapacity> EntryPoints(std::index_sequence<Indexes...>) {
    return {Enter<Indexes>...};
  }

  static inline std::atomic<Function> real_[kCapacity] = {};
};

// Our objects by the addresses of libibverbs' structs.
class Directory {
 public:
  void Add(uint64_t address, Resource& resource) {
    if (entries_.size() >= prunes_at_) {
      for (auto entry = entries_.begin(); entry != entries_.end();) {
        entry = entry->second.expired() ? entries_.erase(entry) : std::next(entry);
      }
      prunes_at_ = 2 * entries_.size() + 1;
    }
    entries_[address] = resource.weak_from_this();
  }

  // Null for an object that a forked child has inherited.
  template <typename T>
  T* Find(const void* address) const {
    const auto found = entries_.find(reinterpret_cast<uintptr_t>(address));
    T* const object = found == entries_.end() ? nullptr : dynamic_cast<T*>(found->second.lock().get());
    return object != nullptr && &object->adapter.engine == &Nic::Get().engine ? object : nullptr;
  }

 private:
  std::unordered_map<uint64_t, std::weak_ptr<Resource>> entries_;
  size_t prunes_at_ = 0;
};

Directory& directory() { return Lasting<Directory>(); }
// As it was when the device last ran for a hook or a command, so that a call can tell with no lock.
std::atomic<bool> is_observed{false};
std::atomic<bool> has_queues{false};

// A stepped device that nobody observes has nothing to do in a call, and benchmarks of posting must not pay for one.
bool NeedsHooks() {
  Nic& nic = Nic::Get();
  is_observed = !nic.engine.observers.empty();
  return is_observed || !nic.thread.stepped();
}

// A signal handler may post while its thread is inside the device.
bool IsReentered() { return DeviceLock::held_by_this_thread(); }

template <typename Call>
int Ring(const void* queue_pair, Call call) {
  if (IsReentered()) return call();
  const AnnouncedPost post;
  const LibraryRings rings;
  // The device thread may be the first to see the doorbell, so these must be there before it.
  if (is_observed && queue_pair != nullptr) {
    ErrorUnderLock([&] {
      QueuePair* const qp = directory().Find<QueuePair>(queue_pair);
      if (qp == nullptr) return;
      qp->posts_through_library = true;
      if (!IsTrapSet()) qp->post_site = qp->engine.sites.Current();
    });
  }
  const int result = call();
  ErrorUnderLock([&] {
    if (!NeedsHooks()) return;
    const QueuePair* const refuser = result == 0 ? nullptr : directory().Find<QueuePair>(queue_pair);
    if (refuser != nullptr) refuser->engine.observers.Tell(&Observer::OnPostRefused, *refuser);
    Nic::Get().thread.RunAfterPost();
  });
  return result;
}

int PostSend(decltype(ibv_context_ops::post_send) real, ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** refused) {
  return Ring(qp, [=] { return real(qp, list, refused); });
}

int CompleteBatch(decltype(ibv_qp_ex::wr_complete) real, ibv_qp_ex* qp) {
  return Ring(qp, [=] { return real(qp); });
}

// libmlx5 sets wr_complete anew after each change of state.
void StartBatch(decltype(ibv_qp_ex::wr_start) real, ibv_qp_ex* qp) {
  real(qp);
  Redirect<CompleteBatch>::Apply(qp->wr_complete);
}

int Arm(decltype(ibv_context_ops::req_notify_cq) real, ibv_cq* cq, int solicited_only) {
  if (solicited_only && !IsReentered()) {
    ErrorUnderLock([cq] {
      if (auto* const own = directory().Find<CompletionQueue>(cq)) own->TakeArming();
    });
  }
  return Ring(nullptr, [=] { return real(cq, solicited_only); });
}

// libmlx5 reads the clock from a page, and plain memory does not tick.
int ReadClock(decltype(verbs_context::query_rt_values) real, ibv_context* context, ibv_values_ex* values) {
  const int error = real(context, values);
  if (error == 0 && (values->comp_mask & IBV_VALUES_MASK_RAW_CLOCK) && !IsReentered()) {
    ErrorUnderLock([values] { values->raw_clock.tv_nsec = static_cast<long>(Nic::Get().engine.clock.Now()); });
  }
  return error;
}

// The card finds a receive when a message comes, so only observers need to hear of it.
template <typename Queue>
int PostReceive(int (*real)(Queue*, ibv_recv_wr*, ibv_recv_wr**), Queue* queue, ibv_recv_wr* list,
                ibv_recv_wr** refused) {
  const int result = real(queue, list, refused);
  if (!is_observed || IsReentered()) return result;
  ErrorUnderLock([&] {
    auto* const qp = directory().Find<QueuePair>(queue);
    auto* const srq = directory().Find<SharedReceiveQueue>(queue);
    if (qp != nullptr || srq != nullptr) Nic::Get().engine.observers.Tell(&Observer::OnReceivesPosted, qp, srq);
  });
  return result;
}

// Says whether anything moved.
bool RunForPoll(bool must_run) {
  if (must_run) {
    DeviceLock::Acquire();
  } else if (DeviceLock::is_wanted() || !DeviceLock::TryAcquire()) {
    // Whoever has the lock may be waiting for this very core.
    if (DeviceLock::is_wanted()) YieldCore();
    return false;
  }
  auto polled = DeviceThread::Polled::kIdle;
  ErrorOf([&] {
    if (NeedsHooks()) polled = Nic::Get().thread.RunForPoll();
  });
  DeviceLock::Release();
  if (polled == DeviceThread::Polled::kStarved) YieldCore();
  return polled == DeviceThread::Polled::kMoved;
}

template <typename... Arguments>
void TellOfPoll(const void* address, void (Observer::*event)(CompletionQueue&, Arguments...), Arguments... arguments) {
  auto* const cq = directory().Find<CompletionQueue>(address);
  if (cq != nullptr) cq->adapter.engine.observers.Tell(event, *cq, arguments...);
}

void TellPolled(const void* cq, int count) {
  if (count > 0) ErrorUnderLock([&] { TellOfPoll(cq, &Observer::OnPolled, static_cast<uint32_t>(count)); });
}

// `call` polls, and returns how many completions it took.
template <typename Call>
void Poll(const void* cq, Call call) {
  if (IsReentered()) {
    call();
  } else if (is_observed) {
    // What a peer said before this poll must be heard before it.
    bool has_news = false;
    ErrorUnderLock([&] {
      TellOfPoll(cq, &Observer::OnPoll);
      Nic& nic = Nic::Get();
      has_news = !nic.thread.stepped() && nic.engine.link() != nullptr && nic.engine.link()->Poll();
    });
    if (has_news) RunForPoll(true);
    const int count = call();
    TellPolled(cq, count == 0 && RunForPoll(true) ? call() : count);
  } else if (call() == 0 && RunForPoll(false)) {
    call();
  }
}

int PollCq(decltype(ibv_context_ops::poll_cq) real, ibv_cq* cq, int room, ibv_wc* completions) {
  int count = 0;
  Poll(cq, [&] { return count = real(cq, room, completions); });
  return count;
}

int StartPoll(decltype(ibv_cq_ex::start_poll) real, ibv_cq_ex* cq, ibv_poll_cq_attr* attributes) {
  int error = 0;
  Poll(cq, [&] {
    error = real(cq, attributes);
    return error == 0 ? 1 : error == ENOENT ? 0 : -1;
  });
  return error;
}

int NextPoll(decltype(ibv_cq_ex::next_poll) real, ibv_cq_ex* cq) {
  int error = real(cq);
  // Some programs stay in one session and spin here.
  if (error == ENOENT) {
    Poll(cq, [&] {
      error = real(cq);
      return error == 0 ? 1 : error == ENOENT ? 0 : -1;
    });
  } else if (error == 0 && is_observed && !IsReentered()) {
    TellPolled(cq, 1);
  }
  return error;
}

// Null unless the cookie leads to a struct of libibverbs', as it does not for a program that makes its own ioctls. Both
// providers keep an object's plain and extended forms in one union, whose extended part is zero when it is not used.
template <typename Struct>
Struct* StructAt(uint64_t cookie, ibv_context* (*context_of)(Struct&)) {
  auto* const object = reinterpret_cast<Struct*>(HostPointer(cookie));
  bool is_genuine = false;
  Guarded([&] {
    ibv_context* const context = object == nullptr ? nullptr : context_of(*object);
    is_genuine = context != nullptr && context->abi_compat == __VERBS_ABI_IS_EXTENDED;
  });
  return is_genuine ? object : nullptr;
}

void HookContext(ibv_context& context) {
  Redirect<PollCq>::Apply(context.ops.poll_cq);
  Redirect<PostSend>::Apply(context.ops.post_send);
  Redirect<PostReceive<ibv_qp>>::Apply(context.ops.post_recv);
  Redirect<PostReceive<ibv_srq>>::Apply(context.ops.post_srq_recv);
}

}  // namespace

void OnCreated(CompletionQueue& cq) {
  directory().Add(cq.events.cookie(), cq);
  has_queues = true;
  const bool needs_hooks = NeedsHooks();
  auto* const extended = StructAt<ibv_cq_ex>(cq.events.cookie(), [](ibv_cq_ex& own) { return own.context; });
  if (extended == nullptr) return;
  // These two are part of the model, so a stepped device has them too.
  Redirect<Arm>::Apply(extended->context->ops.req_notify_cq);
  Redirect<ReadClock>::Apply(verbs_get_ctx(extended->context)->query_rt_values);
  if (!needs_hooks) return;
  HookContext(*extended->context);
  Redirect<StartPoll>::Apply(extended->start_poll);
  Redirect<NextPoll>::Apply(extended->next_poll);
}

void OnCreated(SharedReceiveQueue& srq) { directory().Add(srq.events.cookie(), srq); }

// An XRC target has no CQ, and may outlive the struct that it was made through.
void OnCreated(QueuePair& qp) {
  if (qp.setup.send_cq) directory().Add(qp.events.cookie(), qp);
}

void OnModified(QueuePair& qp) {
  if (!qp.setup.send_cq || !NeedsHooks()) return;
  // libefa fills in a CQ's functions only after the command that makes it.
  OnCreated(*qp.setup.send_cq);
  if (qp.setup.receive_cq) OnCreated(*qp.setup.receive_cq);
  auto* const extended = StructAt<ibv_qp_ex>(qp.events.cookie(), [](ibv_qp_ex& own) { return own.qp_base.context; });
  if (extended != nullptr) Redirect<StartBatch>::Apply(extended->wr_start);
}

bool RunForWaiter() { return has_queues && !IsReentered() && RunForPoll(false); }

}  // namespace wqekit::nic::hooks
