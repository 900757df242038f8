// The connection manager, through the real librdmacm. Expected values are from its man pages and from Linux's cma.c.
#include <fcntl.h>
#include <linux/in6.h>
#include <linux/socket.h>
#include <netdb.h>
#include <rdma/ib_user_sa.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <string>
#include <thread>

#include "../../../nic/programs/harness.h"

// The kernel's header and the library's define some of the same names.
namespace kernel {
#include <rdma/rdma_user_cm.h>
}

namespace {

constexpr int kTimeoutMs = 20'000;
constexpr int kNobodyListens = 8;
constexpr int kProgramRefused = 28;

struct Address {
  explicit Address(const char* host, const char* port = "7471") {
    const addrinfo hints{AI_NUMERICHOST, AF_UNSPEC, SOCK_STREAM, 0, 0, nullptr, nullptr, nullptr};
    addrinfo* found;
    CHECK_EQ(getaddrinfo(host, port, &hints, &found), 0);
    std::memcpy(&storage, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
  }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  sockaddr_storage storage{};
};

struct Event : rdma_cm_event {
  std::string data;
};

Event Expect(rdma_event_channel* channel, rdma_cm_event_type type, int status = 0) {
  rdma_cm_event* event;
  CHECK(IsReadable(channel->fd, kTimeoutMs));
  CHECK_EQ(rdma_get_cm_event(channel, &event), 0);
  CHECK_EQ(event->event, type);
  CHECK_EQ(event->status, status);
  const rdma_conn_param& given = event->param.conn;
  Event copy{*event, given.private_data ? std::string((const char*)given.private_data, given.private_data_len) : ""};
  rdma_ack_cm_event(event);
  return copy;
}

std::string Padded(std::string text, size_t bytes) { return text.append(bytes - text.size(), '\0'); }

rdma_cm_id* NewId(rdma_port_space space = RDMA_PS_TCP) {
  rdma_cm_id* id;
  rdma_event_channel* channel = rdma_create_event_channel();
  CHECK(channel != nullptr);
  CHECK_EQ(rdma_create_id(channel, &id, nullptr, space), 0);
  return id;
}

int BindError(rdma_cm_id* id, Address address) { return rdma_bind_addr(id, address.get()) == 0 ? 0 : errno; }

rdma_cm_id* Listener(const char* host = "127.0.0.1", rdma_port_space space = RDMA_PS_TCP) {
  rdma_cm_id* id = NewId(space);
  CHECK_EQ(BindError(id, Address(host)), 0);
  CHECK_EQ(rdma_listen(id, 1), 0);
  return id;
}

void AddQp(rdma_cm_id* id) {
  ibv_qp_init_attr wanted{};
  wanted.qp_type = id->qp_type;
  wanted.cap = {4, 4, 1, 1, 0};
  CHECK_EQ(rdma_create_qp(id, nullptr, &wanted), 0);
}

rdma_cm_id* Resolved(const char* host = "127.0.0.1", rdma_port_space space = RDMA_PS_TCP) {
  rdma_cm_id* id = NewId(space);
  CHECK_EQ(rdma_resolve_addr(id, nullptr, Address(host).get(), kTimeoutMs), 0);
  Expect(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
  CHECK_EQ(rdma_resolve_route(id, kTimeoutMs), 0);
  Expect(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
  AddQp(id);
  return id;
}

rdma_cm_id* Calling(const char* host = "127.0.0.1", rdma_port_space space = RDMA_PS_TCP) {
  rdma_cm_id* id = Resolved(host, space);
  rdma_conn_param parameters{"hello", 5, 2, 4, 0, 3, 5, 0, 0};
  CHECK_EQ(rdma_connect(id, &parameters), 0);
  return id;
}

rdma_cm_id* Accepted(rdma_cm_id* listener) {
  rdma_cm_id* id = Expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id;
  AddQp(id);
  rdma_conn_param parameters{"welcome", 7, 4, 1, 0, 0, 6, 0, 0};
  CHECK_EQ(rdma_accept(id, &parameters), 0);
  return id;
}

ibv_qp_attr AttributesOf(rdma_cm_id* id) {
  ibv_qp_attr attributes;
  ibv_qp_init_attr created;
  CHECK_EQ(ibv_query_qp(id->qp, &attributes, IBV_QP_STATE | IBV_QP_AV, &created), 0);
  return attributes;
}

void ConnectAndSend(const char* listening_on, const char* calling) {
  rdma_cm_id* listener = Listener(listening_on);
  rdma_cm_id* client = Calling(calling);
  rdma_cm_id* server = Accepted(listener);
  CHECK(Expect(client->channel, RDMA_CM_EVENT_ESTABLISHED).data == Padded("welcome", 196));
  Expect(server->channel, RDMA_CM_EVENT_ESTABLISHED);
  CHECK_EQ(rdma_get_dst_port(server), rdma_get_src_port(client));
  CHECK_EQ(rdma_get_local_addr(server)->sa_family, Address(calling).get()->sa_family);

  ibv_recv_wr receive{}, *bad_receive;
  ibv_send_wr send{}, *bad_send;
  send.opcode = IBV_WR_SEND;
  CHECK_EQ(ibv_post_recv(server->qp, &receive, &bad_receive), 0);
  CHECK_EQ(ibv_post_send(client->qp, &send, &bad_send), 0);
  CHECK_EQ(Next(server->recv_cq).status, IBV_WC_SUCCESS);

  CHECK_EQ(rdma_disconnect(client), 0);
  Expect(server->channel, RDMA_CM_EVENT_DISCONNECTED);
  CHECK_EQ(rdma_disconnect(server), 0);
  Expect(client->channel, RDMA_CM_EVENT_DISCONNECTED);
  CHECK_EQ(rdma_disconnect(client), 0);
  Expect(client->channel, RDMA_CM_EVENT_TIMEWAIT_EXIT);
}

}  // namespace

SCENARIO(connects_over_ipv4) { ConnectAndSend("0.0.0.0", "127.0.0.1"); }
SCENARIO(connects_over_ipv6) { ConnectAndSend("::1", "::1"); }
SCENARIO(takes_ipv4_on_the_ipv6_wildcard) { ConnectAndSend("::", "127.0.0.1"); }

SCENARIO(connects_on_roce) {
  CHECK_EQ(wqekit_nic_configure("link", "ethernet"), 0);
  ConnectAndSend("127.0.0.1", "127.0.0.1");
}

SCENARIO(gives_each_end_the_limits_that_were_agreed) {
  rdma_cm_id* listener = Listener();
  rdma_cm_id* client = Calling();
  rdma_cm_id* server = Accepted(listener);
  const Event reply = Expect(client->channel, RDMA_CM_EVENT_ESTABLISHED);
  CHECK_EQ(reply.param.conn.initiator_depth, 4);
  CHECK_EQ(reply.param.conn.responder_resources, 1);
  const ibv_qp_attr active = AttributesOf(client);
  const ibv_qp_attr passive = AttributesOf(server);
  CHECK(active.max_rd_atomic == 4 && passive.max_dest_rd_atomic == 4);
  CHECK(active.max_dest_rd_atomic == 1 && passive.max_rd_atomic == 1);
  CHECK(active.retry_cnt == 3 && passive.retry_cnt == 3);
  CHECK(active.rnr_retry == 6 && passive.rnr_retry == 5);
  CHECK(active.sq_psn == passive.rq_psn && active.rq_psn == passive.sq_psn);
}

SCENARIO(carries_private_data_in_a_request_and_a_reject) {
  rdma_cm_id* listener = Listener();
  rdma_cm_id* client = Calling();
  const Event request = Expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
  CHECK(request.listen_id == listener && request.data == Padded("hello", 56));
  CHECK_EQ(rdma_reject(request.id, "busy", 4), 0);
  CHECK(Expect(client->channel, RDMA_CM_EVENT_REJECTED, kProgramRefused).data == Padded("busy", 148));
}

SCENARIO(refuses_more_private_data_than_fits) {
  const char data[57] = {};
  rdma_conn_param parameters{data, sizeof data, 0, 0, 0, 0, 0, 0, 0};
  CHECK(rdma_connect(Resolved(), &parameters) == -1 && errno == EINVAL);
}

SCENARIO(rejects_when_nobody_listens) {
  Expect(Calling()->channel, RDMA_CM_EVENT_REJECTED, kNobodyListens);
  Listener("127.0.0.2");
  CHECK_EQ(BindError(NewId(), Address("127.0.0.1")), 0);
  Expect(Calling()->channel, RDMA_CM_EVENT_REJECTED, kNobodyListens);
}

// perftest's client calls a second time while its server is about to listen again.
SCENARIO(finds_a_listener_that_is_a_moment_late) {
  for (const bool is_bound : {false, true}) {
    rdma_cm_id* listener = NewId();
    if (is_bound) CHECK_EQ(BindError(listener, Address("127.0.0.1")), 0);
    rdma_cm_id* client = Calling();
    CHECK(!IsReadable(client->channel->fd, 20));
    if (!is_bound) CHECK_EQ(BindError(listener, Address("127.0.0.1")), 0);
    CHECK_EQ(rdma_listen(listener, 1), 0);
    CHECK(Expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).data == Padded("hello", 56));
    CHECK_EQ(rdma_destroy_id(listener), 0);
  }
}

SCENARIO(rejects_the_unread_requests_of_a_listener_that_goes) {
  rdma_cm_id* listener = Listener();
  rdma_event_channel* channel = listener->channel;
  rdma_cm_id* client = Calling();
  CHECK(IsReadable(channel->fd, kTimeoutMs));
  CHECK_EQ(rdma_destroy_id(listener), 0);
  CHECK(!IsReadable(channel->fd));
  Expect(client->channel, RDMA_CM_EVENT_REJECTED, kProgramRefused);
}

SCENARIO(looks_up_a_ud_queue_pair) {
  rdma_cm_id* listener = Listener("127.0.0.1", RDMA_PS_UDP);
  rdma_cm_id* client = Calling("127.0.0.1", RDMA_PS_UDP);
  rdma_cm_id* server = Accepted(listener);
  Event reply = Expect(client->channel, RDMA_CM_EVENT_ESTABLISHED);
  CHECK(reply.data == Padded("welcome", 136));
  CHECK(reply.param.ud.qp_num == server->qp->qp_num && reply.param.ud.qkey == RDMA_UDP_QKEY);
  CHECK_EQ(reply.param.ud.ah_attr.dlid, PathTo(server->verbs, 1, false).dlid);
}

SCENARIO(knows_only_the_addresses_of_this_machine) {
  rdma_cm_id* id = NewId();
  CHECK_EQ(BindError(id, Address("192.0.2.1")), EADDRNOTAVAIL);
  CHECK_EQ(rdma_resolve_addr(id, nullptr, Address("192.0.2.1").get(), kTimeoutMs), 0);
  Expect(id->channel, RDMA_CM_EVENT_ADDR_ERROR, -EHOSTUNREACH);
  CHECK_EQ(system("PATH=$PATH:/usr/sbin ip address add 192.0.2.1/32 dev lo"), 0);
  ConnectAndSend("192.0.2.1", "192.0.2.1");
}

SCENARIO(gives_a_port_to_one_id_and_frees_it_at_once) {
  rdma_cm_id* first = Listener();
  CHECK_EQ(BindError(NewId(), Address("127.0.0.1")), EADDRINUSE);
  CHECK_EQ(BindError(NewId(), Address("0.0.0.0")), EADDRINUSE);
  CHECK_EQ(BindError(NewId(RDMA_PS_UDP), Address("0.0.0.0")), 0);
  CHECK_EQ(rdma_destroy_id(first), 0);
  rdma_cm_id* wildcard = Listener("0.0.0.0");
  CHECK_EQ(BindError(NewId(), Address("127.0.0.1")), EADDRINUSE);
  rdma_destroy_event_channel(wildcard->channel);
  Listener();
}

SCENARIO(disconnects_when_the_peer_dies) {
  int ready[2];
  CHECK_EQ(pipe(ready), 0);
  const pid_t child = fork();
  if (child == 0) {
    rdma_cm_id* listener = Listener();
    CHECK_EQ(write(ready[1], "", 1), 1);
    Accepted(listener);
    sleep(kTimeoutMs / 1000);
    _exit(1);
  }
  CHECK(IsReadable(ready[0], kTimeoutMs));
  rdma_cm_id* client = Calling();
  Expect(client->channel, RDMA_CM_EVENT_ESTABLISHED);
  CHECK(!IsReadable(client->channel->fd));
  kill(child, SIGKILL);
  Expect(client->channel, RDMA_CM_EVENT_DISCONNECTED);
  waitpid(child, nullptr, 0);
  Listener();
}

SCENARIO(keeps_other_fabrics_and_other_users_apart) {
  int listening[2];
  CHECK_EQ(pipe(listening), 0);
  // Only root can become another user.
  const int strangers = std::getenv("IS_ROOT") != nullptr ? 2 : 1;
  for (int is_other_user = 0; is_other_user < strangers; ++is_other_user) {
    if (fork() != 0) continue;
    CHECK_EQ(is_other_user ? setuid(65534) : wqekit_nic_configure("fabric", "another"), 0);
    prctl(PR_SET_DUMPABLE, 1);
    CHECK(IsReadable(listening[0], kTimeoutMs));
    Expect(Calling()->channel, RDMA_CM_EVENT_REJECTED, kNobodyListens);
    Listener();
    _exit(0);
  }
  rdma_cm_id* listener = Listener();
  CHECK_EQ(write(listening[1], "", 1), 1);
  for (int status; wait(&status) > 0;) CHECK_EQ(status, 0);
  CHECK(!IsReadable(listener->channel->fd));
}

SCENARIO(takes_unread_events_along_to_another_channel) {
  rdma_cm_id* listener = Listener();
  rdma_event_channel* old_channel = listener->channel;
  rdma_cm_id* client = Calling();
  CHECK(IsReadable(old_channel->fd, kTimeoutMs));
  CHECK_EQ(rdma_migrate_id(listener, rdma_create_event_channel()), 0);
  CHECK(!IsReadable(old_channel->fd));
  rdma_destroy_event_channel(old_channel);
  Accepted(listener);
  Expect(client->channel, RDMA_CM_EVENT_ESTABLISHED);
}

SCENARIO(waits_for_an_event_as_a_device_file_does) {
  rdma_cm_id* listener = Listener();
  rdma_event_channel* channel = listener->channel;
  rdma_cm_event* event;
  CHECK_EQ(fcntl(channel->fd, F_SETFL, O_NONBLOCK), 0);
  CHECK(rdma_get_cm_event(channel, &event) == -1 && errno == EAGAIN);
  CHECK_EQ(fcntl(channel->fd, F_SETFL, 0), 0);

  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  const itimerval often{{0, 10'000}, {0, 10'000}};
  setitimer(ITIMER_REAL, &often, nullptr);
  CHECK(rdma_get_cm_event(channel, &event) == -1 && errno == EINTR);
  signal(SIGALRM, SIG_IGN);

  std::thread caller([] { Calling(); });
  CHECK_EQ(rdma_get_cm_event(channel, &event), 0);
  CHECK_EQ(event->event, RDMA_CM_EVENT_CONNECT_REQUEST);
  caller.join();
}

// write(2) holds its file until it returns, whatever becomes of the descriptor.
SCENARIO(goes_on_waiting_on_a_channel_that_another_thread_closes) {
  rdma_event_channel* channel = Listener()->channel;
  std::atomic<pid_t> waiter_id{0};
  std::thread waiter([&] {
    waiter_id = gettid();
    // Below librdmacm, which would use the descriptor again for a request.
    kernel::rdma_ucm_event_resp event{};
    const struct {
      kernel::rdma_ucm_cmd_hdr header;
      kernel::rdma_ucm_get_event body;
    } command{{kernel::RDMA_USER_CM_CMD_GET_EVENT, sizeof command.body, sizeof event},
              {reinterpret_cast<uintptr_t>(&event)}};
    CHECK_EQ(write(channel->fd, &command, sizeof command), static_cast<ssize_t>(sizeof command));
    CHECK_EQ(event.event, static_cast<uint32_t>(RDMA_CM_EVENT_CONNECT_REQUEST));
  });
  const auto is_blocked = [&] {
    long call = -1;
    return std::ifstream("/proc/self/task/" + std::to_string(waiter_id) + "/syscall") >> call && call == SYS_read;
  };
  while (!is_blocked()) usleep(1000);
  CHECK_EQ(close(channel->fd), 0);
  Calling();
  waiter.join();
}

// Newer releases of librdmacm do this in rdma_write_cm_event and rdma_resolve_addrinfo.
SCENARIO(hands_back_an_event_that_the_program_wrote) {
  constexpr uint32_t kWriteEvent = 24, kUserEvent = 18;
  const int channel = rdma_create_event_channel()->fd;
  const auto run = [channel](uint32_t command, auto body, uint16_t reply_bytes) {
    const struct {
      kernel::rdma_ucm_cmd_hdr header;
      decltype(body) rest;
    } request{{command, sizeof body, reply_bytes}, body};
    return write(channel, &request, sizeof request) == sizeof request;
  };
  uint32_t id;
  CHECK(run(kernel::RDMA_USER_CM_CMD_CREATE_ID, kernel::rdma_ucm_create_id{7, (uintptr_t)&id, RDMA_PS_TCP, 0, {}},
            sizeof id));
  CHECK(!run(kWriteEvent, std::array<uint32_t, 6>{id, 0, RDMA_CM_EVENT_ESTABLISHED}, 0) && errno == EINVAL);
  CHECK(run(kWriteEvent, std::array<uint32_t, 6>{id, 0, kUserEvent, 3, 0x1234}, 0));
  kernel::rdma_ucm_event_resp event;
  CHECK(run(kernel::RDMA_USER_CM_CMD_GET_EVENT, kernel::rdma_ucm_get_event{(uintptr_t)&event}, sizeof event));
  CHECK(event.uid == 7 && event.event == kUserEvent && event.status == 3 && event.param.conn.qp_num == 0x1234);
}

SCENARIO(refuses_bad_commands_and_leaves_a_reused_descriptor_alone) {
  rdma_event_channel* channel = rdma_create_event_channel();
  const int number = channel->fd;
  struct {
    kernel::rdma_ucm_cmd_hdr header{kernel::RDMA_USER_CM_CMD_CREATE_ID, sizeof body, sizeof(uint32_t)};
    kernel::rdma_ucm_create_id body{1, 8, RDMA_PS_TCP, 0, {}};
  } command;
  CHECK(write(number, &command, sizeof command) == -1 && errno == EFAULT);
  CHECK(write(number, &command, sizeof command - 1) == -1 && errno == EINVAL);
  command.header.cmd = kernel::RDMA_USER_CM_CMD_DESTROY_ID;
  CHECK(write(number, &command, sizeof command) == -1 && errno == ENOENT);

  int ends[2];
  CHECK(pipe(ends) == 0 && dup2(ends[1], number) == number);
  CHECK_EQ(write(number, &command, sizeof command), sizeof command);
  CHECK(IsReadable(ends[0]));
}
