// hazards PAUSE_MS CASE:VARIANT:bug|fixed...  runs each case in a process that has that name.
#include "rig.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <map>

namespace {

std::map<std::string, void (*)(Rig&)>& Cases() {
  static std::map<std::string, void (*)(Rig&)> cases;
  return cases;
}

}  // namespace

Case::Case(const char* name, void (*run)(Rig&)) { Cases()[name] = run; }

Rig::Rig(const std::string& variant, bool has_bug, int pause_ms) : bug(has_bug), pause_ms_(pause_ms) {
  end.variant = variant;
  end.transport = peer_.transport = variant.substr(0, variant.find('+'));
  if (end.Has("srq")) peer_.variant = "srq";
  if (!end.Has("fork")) return;
  int sockets[2];
  CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0 && (child_ = fork()) >= 0);
  socket_ = sockets[child_ == 0];
  close(sockets[child_ != 0]);
  if (child_ != 0) return;
  for (Order order; read(socket_, &order, sizeof order) == sizeof order;) {
    const Details details = Obey(order);
    CHECK(write(socket_, &details, sizeof details) == sizeof details);
  }
  exit(0);
}

Rig::~Rig() {
  if (child_ == 0) return;
  close(socket_);
  int status;
  CHECK(waitpid(child_, &status, 0) == child_ && status == 0);
}

Details Rig::Obey(const Order& order) {
  if (order.opens) peer_.Open(false, order.settings.port);
  if (order.connects) peer_.Connect(order.other, order.settings);
  if (order.action != nullptr) order.action(peer_, bug);
  return peer_.details;
}

Details Rig::Give(const Order& order) {
  if (child_ == 0) return Obey(order);
  Details details;
  CHECK(write(socket_, &order, sizeof order) == sizeof order &&
        read(socket_, &details, sizeof details) == sizeof details);
  return details;
}

void Rig::Connect(const Settings& ours, const Settings& theirs) {
  end.Open(true, ours.port);
  end.Connect(Give({nullptr, true, true, end.details, theirs}), ours);
}

void Rig::AtPeer(void (*action)(End&, bool)) { end.peer = Give({action, false, false, {}, {}}); }

int main(int argc, char** argv) {
  int failures = 0;
  for (int position = 2; position < argc; ++position) {
    const pid_t child = fork();
    if (child == 0) {
      constexpr int kMaxSeconds = 30;
      alarm(kMaxSeconds);
      const std::string name = program_invocation_short_name = argv[position];
      const size_t first = name.find(':');
      const size_t last = name.rfind(':');
      Rig rig(name.substr(first + 1, last - first - 1), name.substr(last + 1) == "bug", atoi(argv[1]));
      Cases().at(name.substr(0, first))(rig);
      return 0;
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    if (status != 0) fprintf(stderr, "%s ended with %#x\n", argv[position], status), ++failures;
  }
  return failures != 0;
}
