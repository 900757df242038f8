#pragma once

#include <map>

#include "nic/system/cm/id.h"

namespace wqekit::nic::cm {

// The ids and channels of one process, and the thread that waits on their sockets. That is not the device's thread,
// since a connection must come about even when the device is stepped. Methods need the device lock.
class Manager {
 public:
  // Never destroyed, since its thread runs until the process ends. The child of a fork gets a new one.
  static Manager& Get();
  // Null until rdma_cm is first opened.
  static Manager* Find();
  static void AfterForkInChild();

  // Returns the program's end.
  Descriptor OpenChannel();
  Channel& ChannelOf(int descriptor);
  // Destroys the channel and its ids, once the program has closed it for good.
  void ReleaseIfAbandoned(const FileId& file);

  Id& Create(Channel& channel, uint64_t uid, uint16_t space, uint32_t qp_type);
  Id& Get(uint32_t number);
  // Refuses the requests that a listener has not read.
  void Destroy(Id& id);
  // Takes the id's unread events along, and with them the ids of requests.
  void Migrate(Id& id, Channel& channel);

  // Has the thread call the id's Attend when there is news on the socket, or by a deadline.
  void Watch(const Descriptor& socket, const Id& id);
  void WakeBy(Nanoseconds deadline);

  // Every address of the machine belongs to this card's first port.
  const Card& card;
  const std::string fabric;

 private:
  Manager(const Card& card, std::string fabric);
  [[noreturn]] void Loop();
  void Attend(uint32_t number);
  void AttendDeadlines();
  template <typename Test>
  std::vector<uint32_t> NumbersOf(Test test) const;

  std::map<FileId, std::unique_ptr<Channel>> channels_;
  std::map<uint32_t, std::unique_ptr<Id>> ids_;
  uint32_t last_number_ = 0;
  Descriptor epoll_;
  Descriptor timer_;
  Nanoseconds timer_deadline_ = kNever;
};

}  // namespace wqekit::nic::cm
