#include "nic/system/netlink/message.h"

#include <algorithm>
#include <cstring>

#include "nic/kernel/command.h"

namespace wqekit::nic::netlink {
namespace {

// The most that the kernel puts in a datagram.
constexpr size_t kMaxDatagramBytes = 32 << 10;

// What the bytes lack reads as zero.
template <typename T>
T Leading(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <typename T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Messages and attributes alike start with their length, and are padded to four bytes.
template <typename Length>
std::vector<std::string_view> Split(std::string_view bytes, size_t header_bytes) {
  std::vector<std::string_view> parts;
  for (size_t length; (length = Leading<Length>(bytes)) >= header_bytes && length <= bytes.size();) {
    parts.push_back(bytes.substr(0, length));
    bytes.remove_prefix(std::min<size_t>(NLMSG_ALIGN(length), bytes.size()));
  }
  return parts;
}

}  // namespace

std::vector<std::string_view> SplitMessages(std::string_view datagram) {
  return Split<uint32_t>(datagram, NLMSG_HDRLEN);
}

Message& Message::Append(uint16_t type, const void* value, size_t size) {
  bytes_ += BytesOf(nlattr{static_cast<uint16_t>(NLA_HDRLEN + size), type});
  bytes_.append(static_cast<const char*>(value), size);
  bytes_.resize(NLA_ALIGN(bytes_.size()));
  return *this;
}

Exchange::Exchange(int program_socket, std::string_view request)
    : socket_(program_socket), request_(request), header_(Leading<nlmsghdr>(request)) {
  // A socket that was never bound gets its port id now, as it would on its first send.
  address_.nl_family = AF_NETLINK;
  auto* address = reinterpret_cast<sockaddr*>(&address_);
  socklen_t length = sizeof address_;
  if (getsockname(socket_, address, &length) != 0) Fail(errno);
  if (address_.nl_pid == 0 && (bind(socket_, address, length) != 0 || getsockname(socket_, address, &length) != 0)) {
    Fail(errno);
  }
  address_.nl_groups = 0;
}

std::string_view Exchange::Find(uint16_t attribute) const {
  for (const std::string_view part : Split<uint16_t>(request_.substr(NLMSG_HDRLEN), NLA_HDRLEN)) {
    if ((Leading<nlattr>(part).nla_type & NLA_TYPE_MASK) == attribute) return part.substr(NLA_HDRLEN);
  }
  return {};
}

std::optional<uint32_t> Exchange::Number(uint16_t attribute) const {
  const std::string_view value = Find(attribute);
  return value.size() == sizeof(uint32_t) ? std::optional(Leading<uint32_t>(value)) : std::nullopt;
}

std::string Exchange::Text(uint16_t attribute) const {
  const std::string_view value = Find(attribute);
  return std::string(value.substr(0, value.find('\0')));
}

void Exchange::Send(uint16_t type, uint16_t flags, std::string_view body) const {
  const nlmsghdr header{static_cast<uint32_t>(NLMSG_HDRLEN + body.size()), type, flags, header_.nlmsg_seq,
                        address_.nl_pid};
  const std::string datagram = BytesOf(header).append(body);
  const auto* address = reinterpret_cast<const sockaddr*>(&address_);
  Require(sendto(socket_, datagram.data(), datagram.size(), MSG_DONTWAIT, address, sizeof address_) >= 0, ENOBUFS);
}

void Exchange::Reply(const Message& message) const { Send(type(), is_dump() ? NLM_F_MULTI : 0, message.bytes()); }

void Exchange::Finish(int error) const {
  if (error == 0 && is_dump()) return Send(NLMSG_DONE, NLM_F_MULTI, BytesOf(0));
  if (error != 0 || header_.nlmsg_flags & NLM_F_ACK)
    Send(NLMSG_ERROR, NLM_F_CAPPED, BytesOf(nlmsgerr{-error, header_}));
}

// The kernel answers within the send, and makes each further part of a dump within a receive, so nothing waits.
void Exchange::Forward(const Descriptor& kernel) const {
  if (send(kernel.get(), request_.data(), request_.size(), 0) < 0) Fail(errno);
  std::string datagram(kMaxDatagramBytes, '\0');
  for (ssize_t size; (size = recv(kernel.get(), datagram.data(), datagram.size(), 0)) > 0;) {
    for (const std::string_view reply : SplitMessages({datagram.data(), static_cast<size_t>(size)})) {
      const auto header = Leading<nlmsghdr>(reply);
      Send(header.nlmsg_type, header.nlmsg_flags, reply.substr(NLMSG_HDRLEN));
    }
  }
}

}  // namespace wqekit::nic::netlink
