#include "nic/fabric/local_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <memory>

namespace wqekit::nic::fabric {
namespace {

constexpr char kNamePrefix[] = "wqekit/";
constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;
constexpr int kSendFlags = MSG_DONTWAIT | MSG_NOSIGNAL;

Descriptor Failure(Descriptor socket, int error) {
  socket = Descriptor();
  errno = error;
  return Descriptor();
}

// Makes a socket, and binds or connects it.
Descriptor Attach(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const std::string path = std::string(1, '\0') + kNamePrefix + name;
  if (path.size() > sizeof address.sun_path) return Failure(Descriptor(), ENAMETOOLONG);
  std::memcpy(address.sun_path, path.data(), path.size());
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  Descriptor socket = Descriptor::Hidden(::socket(AF_UNIX, SOCK_SEQPACKET | kSocketFlags, 0));
  if (!socket.valid() || attach(socket.get(), reinterpret_cast<sockaddr*>(&address), length) == 0) return socket;
  return Failure(std::move(socket), errno);
}

ucred CredentialsOf(const Descriptor& socket) {
  ucred peer{0, static_cast<uid_t>(-1), 0};
  socklen_t length = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer;
}

// An abstract name has no permissions, so each end asks the kernel who the other is.
bool IsSameUser(const Descriptor& socket) { return CredentialsOf(socket).uid == geteuid(); }

// One byte, and room for one descriptor.
struct Envelope {
  Envelope() {
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = CMSG_LEN(sizeof(int));
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{};
};

}  // namespace

Descriptor ListenLocally(const std::string& name) {
  Descriptor socket = Attach(name, bind);
  if (!socket.valid() || listen(socket.get(), SOMAXCONN) == 0) return socket;
  return Failure(std::move(socket), errno);
}

Descriptor ConnectLocally(const std::string& name) {
  Descriptor socket = Attach(name, connect);
  if (!socket.valid() || IsSameUser(socket)) return socket;
  return Failure(std::move(socket), EACCES);
}

Descriptor AcceptLocally(const Descriptor& listener) {
  for (;;) {
    Descriptor socket = Descriptor::Hidden(accept4(listener.get(), nullptr, nullptr, kSocketFlags));
    if (!socket.valid() || IsSameUser(socket)) return socket;
  }
}

pid_t PeerOf(const Descriptor& socket) {
  const pid_t peer = CredentialsOf(socket).pid;
  return peer == 0 ? -1 : peer;
}

std::vector<std::string> ListenersUnder(const std::string& prefix) {
  constexpr unsigned kListening = 1 << 16;
  const std::string start = std::string(" @") + kNamePrefix + prefix;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(std::fopen("/proc/net/unix", "re"), std::fclose);
  std::vector<std::string> names;
  char line[256];
  while (table && std::fgets(line, sizeof line, table.get()) != nullptr) {
    const char* name = std::strstr(line, start.c_str());
    unsigned flags = 0;
    if (name == nullptr || std::sscanf(line, "%*s %*s %*s %x", &flags) != 1 || !(flags & kListening)) continue;
    name += start.size();
    names.emplace_back(name, std::strcspn(name, "\n"));
  }
  return names;
}

bool SendMemory(const Descriptor& socket, const Descriptor& memory) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = memory.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  return sendmsg(socket.get(), &envelope.message, kSendFlags) == 1;
}

Descriptor ReceiveMemory(const Descriptor& socket) {
  Envelope envelope;
  if (recvmsg(socket.get(), &envelope.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0) return Descriptor();
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(int))) {
    return Failure(Descriptor(), envelope.message.msg_flags & MSG_CTRUNC ? EMFILE : EPROTO);
  }
  int number;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Descriptor(number);
}

void SendWakeUp(const Descriptor& socket) { send(socket.get(), "", 1, kSendFlags); }

bool HasHungUp(const Descriptor& socket) {
  // Bounded, since the peer can send as fast as we discard.
  constexpr int kMaxDiscarded = 64;
  for (int count = 0; count < kMaxDiscarded; ++count) {
    char byte;
    const ssize_t received = recv(socket.get(), &byte, 1, MSG_DONTWAIT);
    if (received <= 0) return received == 0 || (errno != EAGAIN && errno != EINTR);
  }
  return false;
}

}  // namespace wqekit::nic::fabric
