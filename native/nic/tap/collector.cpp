#include "nic/tap/collector.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <list>
#include <memory>
#include <vector>

#include "nic/fabric/local_socket.h"
#include "nic/tap/source.h"

namespace wqekit::nic::tap {
namespace {

// For receiving a process's memory, reading /proc and starting the symbolizer.
constexpr size_t kSpareDescriptors = 12;

struct Collector {
  Descriptor listener;
  std::list<Source> sources;
  uint32_t sources_seen = 0;
  bool is_closed = false;

  bool HasCaller() const {
    pollfd wanted{listener.get(), POLLIN, 0};
    return poll(&wanted, 1, 0) == 1;
  }

  // A caller that is left waiting would fill its ring and hang, so one too many is hung up on, and counted.
  bool Accept() {
    std::array<Descriptor, kSpareDescriptors> spares;
    for (Descriptor& spare : spares) spare = Descriptor(fcntl(listener.get(), F_DUPFD_CLOEXEC, 0));
    Descriptor socket = fabric::AcceptLocally(listener);
    if (!socket.valid()) {
      if (errno == EAGAIN) return false;
      for (Descriptor& spare : spares) spare = Descriptor();
      if (!fabric::AcceptLocally(listener).valid()) return false;
    }
    sources.emplace_back(std::move(socket), ++sources_seen);
    return true;
  }

  void Refresh() {
    while (!is_closed && HasCaller() && Accept()) continue;
    for (Source& source : sources) source.Refresh();
  }

  void Merge(Nanoseconds horizon, Output& output) {
    const auto is_earlier = [](const Source& one, const Source& other) { return one.time() < other.time(); };
    while (!sources.empty()) {
      Source& earliest = *std::min_element(sources.begin(), sources.end(), is_earlier);
      if (earliest.time() >= horizon || !earliest.MoveNextTo(output)) return;
    }
  }
};

std::unique_ptr<Collector> collector;

}  // namespace

int StartCollecting(const char* name) {
  Descriptor listener = fabric::ListenLocally(name);
  if (!listener.valid()) return errno;
  collector = std::make_unique<Collector>();
  collector->listener = std::move(listener);
  return 0;
}

size_t Collect(uint8_t* buffer, size_t room) {
  if (!collector) return 0;
  // Whatever led up to a record from before this moment is in some ring by now. So no WQE comes before the remote key
  // that it names, nor after that key's end.
  const Nanoseconds horizon = collector->is_closed ? kNever : Now();
  Output output{buffer, room};
  collector->Refresh();
  collector->Merge(horizon, output);
  collector->sources.remove_if([&](const Source& source) { return source.is_finished() && source.AddExitTo(output); });
  return output.used;
}

bool HasProcesses() { return collector && (!collector->sources.empty() || collector->HasCaller()); }

void AwaitProcesses(int milliseconds) {
  if (!collector) return;
  std::vector<pollfd> wanted{{collector->listener.get(), POLLIN, 0}};
  for (const Source& source : collector->sources) wanted.push_back({source.descriptor(), POLLIN, 0});
  poll(wanted.data(), wanted.size(), milliseconds);
}

bool GiveVerdicts(uint32_t guilty) {
  if (!collector) return false;
  Source* stopped = nullptr;
  for (Source& source : collector->sources) {
    // A finding about one process may come from the record of its peer.
    if (guilty != 0 && source.awaits_verdict() && (stopped == nullptr || source.number() == guilty)) stopped = &source;
  }
  for (Source& source : collector->sources) {
    if (source.awaits_verdict()) source.GiveVerdict(&source == stopped);
  }
  return stopped != nullptr;
}

void CollectNothingNewer() {
  if (!collector) return;
  collector->Refresh();
  collector->is_closed = true;
  for (Source& source : collector->sources) source.GiveUp();
}

}  // namespace wqekit::nic::tap
