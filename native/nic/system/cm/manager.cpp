#include "nic/system/cm/manager.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "nic/core/thread.h"
#include "nic/kernel/marked_pipe.h"
#include "nic/kernel/ports.h"
#include "nic/nic.h"

namespace wqekit::nic::cm {
namespace {

// Ids count from 1, so this number in an epoll event stands for the timer.
constexpr uint32_t kTimer = 0;
constexpr size_t kMaxIds = 1 << 18;

Manager* instance = nullptr;

// Edge-triggered, since a caller that cannot be accepted for want of descriptors must not make the thread spin.
void AddToEpoll(const Descriptor& epoll, const Descriptor& descriptor, uint32_t number) {
  epoll_event event{EPOLLIN | EPOLLET, {}};
  event.data.u32 = number;
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, descriptor.get(), &event) != 0) Fail(errno);
}

}  // namespace

Manager::Manager(const Card& ip_card, std::string fabric_name)
    : card(ip_card),
      fabric(std::move(fabric_name)),
      epoll_(Descriptor::Hidden(epoll_create1(EPOLL_CLOEXEC))),
      timer_(Descriptor::Hidden(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK))) {
  Require(epoll_.valid() && timer_.valid(), errno);
  AddToEpoll(epoll_, timer_, kTimer);
  if (const int error = StartThread([](void* self) -> void* { static_cast<Manager*>(self)->Loop(); }, this))
    Fail(error);
}

Manager* Manager::Find() { return instance; }

Manager& Manager::Get() {
  if (instance != nullptr) return *instance;
  Nic& nic = Nic::Get();
  const auto card = std::find_if(nic.cards().begin(), nic.cards().end(), [](auto& each) { return CarriesIp(*each); });
  Require(card != nic.cards().end(), ENODEV);
  // A process on no fabric reaches only itself.
  const std::string alone = std::to_string(getpid()) + '/' + std::to_string(Now());
  return *(instance = new Manager(**card, nic.engine.link() != nullptr ? nic.Setting("fabric") : alone));
}

// The child's copies of the sockets would keep ports bound, and hide the death of its parent.
void Manager::AfterForkInChild() {
  Manager* parents = std::exchange(instance, nullptr);
  if (parents == nullptr) return;
  parents->epoll_ = Descriptor();
  parents->timer_ = Descriptor();
  parents->ids_.clear();
}

// At load, since registering takes a lock that a forking thread holds while it waits for the device lock.
__attribute__((constructor)) static void WatchForks() { pthread_atfork(nullptr, nullptr, Manager::AfterForkInChild); }

template <typename Test>
std::vector<uint32_t> Manager::NumbersOf(Test test) const {
  std::vector<uint32_t> numbers;
  for (const auto& [number, id] : ids_) {
    if (test(*id)) numbers.push_back(number);
  }
  return numbers;
}

Descriptor Manager::OpenChannel() {
  Descriptor program_end = OpenMarkedPipe();
  auto channel = std::make_unique<Channel>(program_end.get());
  const FileId file = channel->file.id();
  channels_[file] = std::move(channel);
  return program_end;
}

Channel& Manager::ChannelOf(int descriptor) {
  const auto found = channels_.find(FileIdOf(descriptor).value_or(FileId{}));
  Require(found != channels_.end());
  return *found->second;
}

void Manager::ReleaseIfAbandoned(const FileId& file) {
  const auto found = channels_.find(file);
  if (found == channels_.end() || !found->second->file.IsAbandoned()) return;
  for (const uint32_t number : NumbersOf([&](const Id& id) { return id.channel == found->second.get(); })) {
    if (ids_.count(number) != 0) Destroy(Get(number));
  }
  channels_.erase(found);
}

Id& Manager::Create(Channel& channel, uint64_t uid, uint16_t space, uint32_t qp_type) {
  Require(ids_.size() < kMaxIds, ENOMEM);
  do ++last_number_;
  while (last_number_ == kTimer || ids_.count(last_number_) != 0);
  auto id = std::make_unique<Id>(*this, last_number_, channel, uid, space, qp_type);
  return *ids_.emplace(last_number_, std::move(id)).first->second;
}

Id& Manager::Get(uint32_t number) {
  const auto found = ids_.find(number);
  Require(found != ids_.end(), ENOENT);
  return *found->second;
}

void Manager::Destroy(Id& id) {
  for (const Channel::Event& event : id.channel->Withdraw(id.number)) {
    if (event.reply.id != id.number && ids_.count(event.reply.id) != 0) Destroy(Get(event.reply.id));
  }
  for (const uint32_t number : NumbersOf([&id](const Id& other) { return other.is_caller_of(id); })) {
    Destroy(Get(number));
  }
  ids_.erase(uint32_t{id.number});
}

void Manager::Migrate(Id& id, Channel& channel) {
  for (const Channel::Event& event : id.channel->Withdraw(id.number)) {
    if (ids_.count(event.reply.id) != 0) Get(event.reply.id).channel = &channel;
    channel.Post(event);
  }
  for (const uint32_t number : NumbersOf([&id](const Id& other) { return other.is_caller_of(id); })) {
    Get(number).channel = &channel;
  }
  id.channel = &channel;
}

void Manager::Watch(const Descriptor& socket, const Id& id) { AddToEpoll(epoll_, socket, id.number); }

void Manager::WakeBy(Nanoseconds deadline) {
  if (deadline >= timer_deadline_) return;
  timer_deadline_ = deadline;
  const itimerspec when{{}, {static_cast<time_t>(deadline / kSecond), static_cast<long>(deadline % kSecond)}};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

void Manager::Attend(uint32_t number) {
  Id& id = Get(number);
  id.Attend();
  if (id.is_spent()) Destroy(id);
}

void Manager::AttendDeadlines() {
  timer_deadline_ = kNever;
  const Nanoseconds now = Now();
  for (const uint32_t number : NumbersOf([now](const Id& id) { return id.deadline() <= now; })) Attend(number);
  for (const auto& [number, id] : ids_) WakeBy(id->deadline());
}

void Manager::Loop() {
  prctl(PR_SET_NAME, "wqekit-cm");
  for (;;) {
    epoll_event event;
    const int count = epoll_wait(epoll_.get(), &event, 1, -1);
    // The program has closed our descriptor behind the hooks' back, and nothing more will come.
    if (count < 0 && errno != EINTR) pause();
    // An id that was destroyed meanwhile fails here, and there is nobody to tell.
    if (count > 0) ErrorUnderLock([&] { event.data.u32 == kTimer ? AttendDeadlines() : Attend(event.data.u32); });
  }
}

}  // namespace wqekit::nic::cm
