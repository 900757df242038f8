// A stand-in for a peer that has gone wrong, aimed at an endpoint that the test has made.
//   rogue write|garbage|answer FABRIC LID QPN RKEY ADDRESS [UID]
// It is node 1, so the endpoint must be connected to LID 1 and QP 1.
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

#include "nic/fabric/channel.h"
#include "nic/fabric/local_socket.h"

using namespace wqekit::nic;
using namespace wqekit::nic::fabric;

namespace {

constexpr uint32_t kOwnNode = 1;
// The test's queue pairs have this many consecutive numbers.
constexpr uint32_t kTargets = 200;
constexpr uint8_t kMark = 0xee;

std::mt19937_64 chance(1);
std::vector<uint8_t> marks(kChannelPayloadBytes, kMark);
std::string fabric_name;
Request sound;

// Unlike ConnectLocally, it leaves the check of the user to the other end.
Descriptor Call() {
  const std::string name = "wqekit/" + fabric_name + "/" + std::to_string(NodeOf(sound.destination));
  sockaddr_un address{AF_UNIX, {}};
  name.copy(address.sun_path + 1, name.size());
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET, 0));
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  if (connect(socket.get(), reinterpret_cast<sockaddr*>(&address), length) == 0) return socket;
  std::perror("the endpoint is gone");
  std::exit(1);
}

void AwaitEvent(const Descriptor& socket, short events) {
  pollfd watched{socket.get(), events, 0};
  poll(&watched, 1, -1);
}

void AwaitHangUp(const Descriptor& socket) { AwaitEvent(socket, POLLRDHUP); }

template <typename Message>
SendResult Put(Channel& channel, const Message& message, size_t payload_bytes) {
  const Span payload{marks.data(), payload_bytes};
  const SendResult result = channel.Write(message, Payload(payload));
  channel.WakePeer(ChannelControl::kUntilMessage);
  return result;
}

// Says whether the request was answered before the other end hung up.
bool Ask(const Request& request, size_t payload_bytes) {
  Channel channel(Channel::kRequester, Call());
  if (!channel.Offer(kOwnNode, 0)) return false;
  Put(channel, request, payload_bytes);
  while (!channel.has_unread() && !HasHungUp(channel.socket())) usleep(100);
  return channel.has_unread();
}

void OfferWrongThings() {
  for (const char* text : {"", "GET / HTTP/1.1"}) {
    const Descriptor socket = Call();
    send(socket.get(), text, std::strlen(text), MSG_NOSIGNAL);
    AwaitHangUp(socket);
  }
  Descriptor shrinkable(memfd_create("unsealed", 0));
  if (ftruncate(shrinkable.get(), kChannelBytes) != 0) std::exit(1);
  const Descriptor offers[] = {std::move(shrinkable), Descriptor(dup(STDIN_FILENO)), CreateSharedMemory("short", 64),
                               CreateSharedMemory("version 0", kChannelBytes)};
  for (const Descriptor& memory : offers) {
    const Descriptor socket = Call();
    SendMemory(socket, memory);
    AwaitHangUp(socket);
  }
}

void OfferScribbledRings() {
  for (int round = 0; round < 40; ++round) {
    const Descriptor memory = CreateSharedMemory("scribbled", kChannelBytes);
    const Mapping mapping(memory, 0, kChannelBytes);
    auto* words = reinterpret_cast<uint64_t*>(mapping.data());
    // Small values too, which pass for lengths.
    const uint64_t mask = round % 4 < 2 ? ~uint64_t{0} : 0xff;
    for (size_t index = 0; index < kChannelBytes / sizeof *words; ++index) words[index] = chance() & mask;
    auto* control = reinterpret_cast<ChannelControl*>(words);
    control->version = kChannelVersion;
    control->requester_node = kOwnNode;
    control->ends[Channel::kRequester].sent.written = round % 2 == 0 ? chance() : chance() % kChannelRingBytes;
    const Descriptor socket = Call();
    SendMemory(socket, memory);
    shutdown(socket.get(), SHUT_WR);
    AwaitHangUp(socket);
  }
}

// A request that a queue pair must refuse stops it, so they go to each of the test's queue pairs in turn.
void SendMutatedRequests() {
  Channel channel(Channel::kRequester, Call());
  channel.Offer(kOwnNode, 0);
  for (int round = 0; round < 20'000; ++round) {
    Request request = sound;
    request.destination_qpn += static_cast<uint32_t>(round) % kTargets;
    request.operation = static_cast<Operation>(chance() % 6);
    for (uint64_t flips = chance() % 4; flips > 0; --flips) {
      reinterpret_cast<uint8_t*>(&request)[chance() % sizeof request] = static_cast<uint8_t>(chance());
    }
    const size_t payload_bytes = Fetches(request.operation) ? 0 : chance() % 8 == 0 ? chance() % 300 : sound.length;
    while (Put(channel, request, payload_bytes) == SendResult::kBusy) {
      channel.Read<Response>([](const Response&, Payload) { return true; });
      channel.WakePeer(ChannelControl::kUntilRoom);
      if (HasHungUp(channel.socket())) std::exit(1);
      usleep(100);
    }
  }
}

// Answers one read with noise, and then with too many bytes.
void AnswerWrongly() {
  const Descriptor listener = ListenLocally(fabric_name + "/" + std::to_string(kOwnNode));
  std::puts("listening");
  std::fflush(stdout);
  AwaitEvent(listener, POLLIN);
  Channel channel(Channel::kResponder, AcceptLocally(listener));
  AwaitEvent(channel.socket(), POLLIN);
  channel.TakeOffer();
  const auto answer = [&channel](const Request& request, Payload) {
    for (int round = 0; round < 500; ++round) {
      Response noise = ResponseTo(request, static_cast<Verdict>(chance()));
      noise.sequence += 1 + chance() % 1000;
      Put(channel, noise, chance() % 300);
    }
    Put(channel, ResponseTo(request, Verdict::kAcknowledged), request.length + 1);
    return true;
  };
  while (!channel.Read<Request>(answer)) usleep(100);
}

}  // namespace

int main(int argc, char** argv) {
  const auto number = [argv](int place) { return std::strtoull(argv[place], nullptr, 0); };
  if (argc < 7 || (argc > 7 && setuid(static_cast<uid_t>(number(7))) != 0)) return 2;
  const std::string mode = argv[1];
  fabric_name = argv[2];
  sound.source = AddressOf(Network::kInfiniBand, kOwnNode, 0, 1);
  sound.source_qpn = 1;
  sound.destination.lid = static_cast<uint16_t>(number(3));
  sound.destination_qpn = static_cast<uint32_t>(number(4));
  sound.rkey = static_cast<uint32_t>(number(5));
  sound.remote_address = number(6);
  sound.operation = Operation::kWrite;
  sound.flags = Request::kOldest;
  sound.length = sound.message_length = 8;
  if (mode == "write") std::puts(Ask(sound, sound.length) ? "answered" : "hung up on");
  if (mode == "answer") AnswerWrongly();
  if (mode != "garbage") return 0;
  OfferWrongThings();
  OfferScribbledRings();
  SendMutatedRequests();
}
