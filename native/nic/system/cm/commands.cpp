// The layouts are those of <rdma/rdma_user_cm.h>, and the error numbers those of Linux's ucma.c.
#include "nic/system/cm/commands.h"

#include <fcntl.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "nic/nic.h"
#include "nic/system/cm/manager.h"

namespace wqekit::nic::cm {
namespace {

// RDMA_USER_CM_CMD_WRITE_CM_EVENT and the start of its body, which older kernel headers lack.
constexpr uint32_t kWriteEvent = 24;
struct WrittenEvent {
  uint32_t id;
  uint32_t reserved;
  EventType type;
  int32_t status;
  uint64_t argument;
};

class CancelState {
 public:
  explicit CancelState(int state) { pthread_setcancelstate(state, &previous_); }
  CancelState(const CancelState&) = delete;
  ~CancelState() { pthread_setcancelstate(previous_, nullptr); }
  int previous() const { return previous_; }

 private:
  int previous_;
};

// One write: a header, then a body that may hold a pointer for the reply.
class Request {
 public:
  Request(int descriptor, const void* user_bytes, size_t count)
      : manager(ManagerOfThisProcess()),
        channel(manager.ChannelOf(descriptor)),
        body_(static_cast<const uint8_t*>(user_bytes) + sizeof header) {
    Require(count >= sizeof header);
    Require(GuardedCopy(&header, user_bytes, sizeof header), EFAULT);
    Require(sizeof header + header.in <= count);
  }

  // Bodies and replies have grown at their ends, so what an older library leaves out reads as zero.
  template <typename Body>
  Body Read() const {
    Body body{};
    Require(GuardedCopy(&body, body_, std::min<size_t>(sizeof body, header.in)), EFAULT);
    return body;
  }
  template <typename Reply>
  void Answer(uint64_t user_address, const Reply& reply) const {
    Require(header.out != 0, ENOSPC);
    Require(GuardedCopy(HostPointer(user_address), &reply, std::min<size_t>(sizeof reply, header.out)), EFAULT);
  }

  // The id first hears what its peer has sent, as it would have long since if the thread had been quicker.
  Id& IdOf(uint32_t number) const {
    Id& id = manager.Get(number);
    Require(id.channel == &channel);
    id.Attend();
    return id;
  }

  Manager& manager;
  Channel& channel;
  rdma_ucm_cmd_hdr header{};

 private:
  static Manager& ManagerOfThisProcess() {
    if (Manager::Find() != nullptr) return *Manager::Find();
    std::fputs("wqekit: an rdma_cm channel from before a fork is not modelled by the software NIC\n", stderr);
    Fail(EOPNOTSUPP);
  }

  const uint8_t* body_;
};

uint32_t QpTypeOf(const rdma_ucm_create_id& command) {
  if (command.ps == RDMA_PS_TCP) return IBV_QPT_RC;
  if (command.ps == RDMA_PS_UDP || command.ps == RDMA_PS_IPOIB) return IBV_QPT_UD;
  Require(command.ps == RDMA_PS_IB);
  return command.qp_type;
}

void CreateId(const Request& request) {
  const auto command = request.Read<rdma_ucm_create_id>();
  // A bad pointer must fail before there is an id to leave behind.
  request.Answer(command.response, rdma_ucm_create_id_resp{});
  const Id& id = request.manager.Create(request.channel, command.uid, command.ps, QpTypeOf(command));
  request.Answer(command.response, rdma_ucm_create_id_resp{id.number});
}

void DestroyId(const Request& request) {
  const auto command = request.Read<rdma_ucm_destroy_id>();
  Id& id = request.IdOf(command.id);
  request.Answer(command.response, rdma_ucm_destroy_id_resp{id.events_read});
  request.manager.Destroy(id);
}

void ResolveAddress(const Request& request) {
  const auto command = request.Read<rdma_ucm_resolve_ip>();
  std::optional<SocketAddress> source;
  if (command.src_addr.sin6_family != AF_UNSPEC) source = SocketAddress::From(command.src_addr);
  request.IdOf(command.id).ResolveAddress(source, SocketAddress::From(command.dst_addr));
}

void Reject(const Request& request) {
  const auto command = request.Read<rdma_ucm_reject>();
  rdma_ucm_conn_param parameters{};
  parameters.private_data_len = command.private_data_len;
  std::memcpy(parameters.private_data, command.private_data, sizeof parameters.private_data);
  request.IdOf(command.id).Reject(command.reason, parameters);
}

void SetOption(const Request& request) {
  const auto command = request.Read<rdma_ucm_set_option>();
  Id& id = request.IdOf(command.id);
  Require(command.level == RDMA_OPTION_ID, ENOSYS);
  const bool is_byte = command.optname == RDMA_OPTION_ID_TOS || command.optname == RDMA_OPTION_ID_ACK_TIMEOUT;
  int value = 0;
  Require(command.optlen == (is_byte ? 1 : sizeof value));
  Require(GuardedCopy(&value, HostPointer(command.optval), command.optlen), EFAULT);
  id.SetOption(command.optname, value);
}

// It is written to the new channel, and names the old one.
void MigrateId(const Request& request) {
  const auto command = request.Read<rdma_ucm_migrate_id>();
  Id& id = request.manager.Get(command.id);
  Require(id.channel == &request.manager.ChannelOf(static_cast<int>(command.fd)));
  request.Answer(command.response, rdma_ucm_migrate_resp{id.events_read});
  request.manager.Migrate(id, request.channel);
}

// The program's own event, or the library's word to itself that a name has been looked up.
void WriteEvent(const Request& request) {
  const auto command = request.Read<WrittenEvent>();
  Require(command.type == EventType::kUser || command.type == EventType::kInternal);
  rdma_ucm_event_resp event{};
  std::memcpy(&event.param, &command.argument, sizeof command.argument);
  request.IdOf(command.id).Post(command.type, command.status, event);
}

// Returns false if there is no event yet.
bool GetEvent(const Request& request) {
  request.channel.MatchPipe();
  const Channel::Event* event = request.channel.oldest();
  if (event == nullptr) return false;
  request.Answer(request.Read<rdma_ucm_get_event>().response, event->reply);
  ++request.manager.Get(event->owner).events_read;
  request.channel.DropOldest();
  return true;
}

void Run(const Request& request) {
  switch (request.header.cmd) {
    case RDMA_USER_CM_CMD_CREATE_ID:
      return CreateId(request);
    case RDMA_USER_CM_CMD_DESTROY_ID:
      return DestroyId(request);
    case RDMA_USER_CM_CMD_BIND_IP: {
      const auto command = request.Read<rdma_ucm_bind_ip>();
      return request.IdOf(command.id).Bind(SocketAddress::From(command.addr));
    }
    case RDMA_USER_CM_CMD_RESOLVE_IP:
      return ResolveAddress(request);
    case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
      return request.IdOf(request.Read<rdma_ucm_resolve_route>().id).ResolveRoute();
    case RDMA_USER_CM_CMD_QUERY_ROUTE: {
      const auto command = request.Read<rdma_ucm_query>();
      return request.Answer(command.response, request.IdOf(command.id).DescribeRoute());
    }
    case RDMA_USER_CM_CMD_CONNECT: {
      const auto command = request.Read<rdma_ucm_connect>();
      return request.IdOf(command.id).Connect(command.conn_param);
    }
    case RDMA_USER_CM_CMD_LISTEN:
      return request.IdOf(request.Read<rdma_ucm_listen>().id).Listen();
    case RDMA_USER_CM_CMD_ACCEPT: {
      const auto command = request.Read<rdma_ucm_accept>();
      return request.IdOf(command.id).Accept(command.uid, command.conn_param);
    }
    case RDMA_USER_CM_CMD_REJECT:
      return Reject(request);
    case RDMA_USER_CM_CMD_DISCONNECT:
      return request.IdOf(request.Read<rdma_ucm_disconnect>().id).Disconnect();
    case RDMA_USER_CM_CMD_INIT_QP_ATTR: {
      const auto command = request.Read<rdma_ucm_init_qp_attr>();
      return request.Answer(command.response, request.IdOf(command.id).DescribeQp(command.qp_state));
    }
    case RDMA_USER_CM_CMD_SET_OPTION:
      return SetOption(request);
    case RDMA_USER_CM_CMD_NOTIFY: {
      const auto command = request.Read<rdma_ucm_notify>();
      Require(command.event == IBV_EVENT_COMM_EST);
      return request.IdOf(command.id).NotifyEstablished();
    }
    case RDMA_USER_CM_CMD_MIGRATE_ID:
      return MigrateId(request);
    case kWriteEvent:
      return WriteEvent(request);
    default:
      // Multicast and AF_IB. librdmacm tries an AF_IB bind as it starts, and keeps to IP addresses when that fails.
      Fail(EOPNOTSUPP);
  }
}

}  // namespace

Descriptor OpenChannel() { return Manager::Get().OpenChannel(); }

void ReleaseIfAbandoned(const FileId& file) {
  if (Manager* manager = Manager::Find()) manager->ReleaseIfAbandoned(file);
}

int RunCommand(int channel, const void* user_bytes, size_t count) {
  // A thread may be cancelled while it waits, but not halfway through a command.
  const CancelState working(PTHREAD_CANCEL_DISABLE);
  // The kernel keeps a file open until a call on it returns, and rping closes its channel under a call that waits.
  const Descriptor kept(fcntl(channel, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!kept.valid() && errno == EBADF) return EBADF;
  if (kept.valid()) channel = kept.get();
  for (;;) {
    bool is_done = true;
    const int error = ErrorUnderLock([&] {
      InstallGuard();
      const Request request(channel, user_bytes, count);
      if (request.header.cmd != RDMA_USER_CM_CMD_GET_EVENT) return Run(request);
      is_done = GetEvent(request);
    });
    if (is_done) return error;
    const CancelState waiting(working.previous());
    // A read heeds O_NONBLOCK and SA_RESTART just as the kernel's wait for an event does.
    char byte;
    const ssize_t size = read(channel, &byte, 1);
    if (size <= 0) return size == 0 ? EIO : errno;
  }
}

}  // namespace wqekit::nic::cm
