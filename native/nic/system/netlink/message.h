// The framing of netlink(7): messages, their attributes, and what ends a reply.
#pragma once

#include <linux/netlink.h>
#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nic/core/descriptor.h"

namespace wqekit::nic::netlink {

// The whole messages of a datagram, headers included.
std::vector<std::string_view> SplitMessages(std::string_view datagram);

// The attributes of a reply.
class Message {
 public:
  template <typename Number>
  Message& Put(uint16_t type, Number value) {
    return Append(type, &value, sizeof value);
  }
  Message& Put(uint16_t type, std::string text) { return Append(type, text.c_str(), text.size() + 1); }

  const std::string& bytes() const { return bytes_; }

 private:
  Message& Append(uint16_t type, const void* value, size_t size);

  std::string bytes_;
};

// One request, and the replies to it. Each is a datagram that the program's socket sends to itself.
class Exchange {
 public:
  Exchange(int program_socket, std::string_view request);

  uint16_t type() const { return header_.nlmsg_type; }
  bool is_dump() const { return header_.nlmsg_flags & NLM_F_DUMP; }
  std::optional<uint32_t> Number(uint16_t attribute) const;
  std::string Text(uint16_t attribute) const;

  void Reply(const Message& message) const;
  // Sends the errno, the end of a dump, or the acknowledgement that was asked for.
  void Finish(int error) const;
  // Has the kernel answer the request, and passes on its replies.
  void Forward(const Descriptor& kernel) const;

 private:
  std::string_view Find(uint16_t attribute) const;
  void Send(uint16_t type, uint16_t flags, std::string_view body) const;

  const int socket_;
  const std::string_view request_;
  nlmsghdr header_;
  sockaddr_nl address_{};
};

}  // namespace wqekit::nic::netlink
