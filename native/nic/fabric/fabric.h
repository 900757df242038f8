// The link between the processes that name one fabric. Each listens under its node's number, and calls others on
// demand.
#pragma once

#include <map>
#include <string>

#include "nic/core/engine.h"
#include "nic/fabric/channel.h"

namespace wqekit::nic::fabric {

// The name of a node's socket.
std::string NodeSocketName(const std::string& fabric, uint32_t node);

class Fabric final : public Link {
 public:
  // Takes a node that no other process of the fabric has. Null, with errno set, when that fails.
  static std::unique_ptr<Fabric> Join(Engine& engine, const std::string& name);

  uint32_t node() const { return node_; }
  // For a forked child, whose copies of the sockets would hide the death of its parent.
  void Abandon();

  uint32_t max_payload() const override { return kChannelPayloadBytes; }
  SendResult Send(const Request& request, Payload payload) override;
  void Reply(const Response& response, Payload payload) override;
  void Broadcast(const Request& request, Payload frame) override;
  bool Poll() override;
  void ExpectCallers() override { next_socket_check_ = 0; }
  bool WasSaturated() override { return std::exchange(saturated_, false); }
  void SetAttention(Attention attention) override;
  bool PrepareToSleep() override;
  int descriptor() const override { return epoll_.get(); }

 private:
  Fabric(Engine& engine, std::string name) : engine_(engine), name_(std::move(name)) {}

  bool Listen();
  bool Watch(const Descriptor& descriptor, uint32_t events, uint64_t id) const;
  Channel* Add(std::unique_ptr<Channel> channel);
  Channel* Call(uint32_t node);
  SendResult SendTo(uint32_t node, const Request& request, Payload payload);
  void ListMembers();
  void CheckSockets();
  void AcceptCallers();
  bool ReadRequests(Channel& channel, bool peer_is_gone);
  bool ReadResponses(Channel& channel);
  bool Read(Channel& channel, bool peer_is_gone);
  void Close(Channel& channel);

  Engine& engine_;
  const std::string name_;
  uint32_t node_ = 0;
  Descriptor listener_;
  Descriptor epoll_;
  // By id, and those that we called by node.
  std::map<uint64_t, std::unique_ptr<Channel>> channels_;
  uint64_t last_id_ = 0;
  std::map<uint32_t, Channel*> called_;
  // The channel whose request is being delivered.
  Channel* serving_ = nullptr;
  // The other nodes. Only Ethernet, whose frames name no node, needs to know them.
  std::vector<uint32_t> members_;
  Nanoseconds members_expiry_ = 0;
  Nanoseconds next_socket_check_ = 0;
  bool callers_waiting_ = false;
  bool has_refused_ = false;
  bool saturated_ = false;
  bool returns_soon_ = false;
};

}  // namespace wqekit::nic::fabric
