#include "nic/tap/collector.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <list>
#include <memory>

#include "nic/core/engine.h"
#include "nic/fabric/local_socket.h"
#include "nic/tap/records.h"

namespace wqekit::nic::tap {
namespace {

constexpr char kExitEvent[] = R"({"kind":"exit"})";
constexpr char kDamageEvent[] = R"({"kind":"exit","damaged":true})";

struct Output {
  uint8_t* const start;
  const size_t room;
  size_t used = 0;

  bool Add(const RecordHeader& header, const void* body) {
    if (RecordBytes(header.body_bytes) > room - used) return false;
    std::memcpy(start + used, &header, sizeof header);
    std::memcpy(start + used + sizeof header, body, header.body_bytes);
    used += RecordBytes(header.body_bytes);
    return true;
  }
};

// One watched process. It has bugs, or it would not be watched, and may have written over the ring.
class Source {
 public:
  Source(Descriptor socket, uint32_t number) : socket_(std::move(socket)), number_(number) {}

  void Refresh() {
    if (!ring_.valid() && !ended_) TakeMemory();
    if (!ring_.valid() || damaged_) return;
    ended_ = ended_ || fabric::HasHungUp(socket_);
    damaged_ = !ring_.Refresh();
    Peek();
  }

  // Of the next record, or kNever if there is none.
  Nanoseconds time() const { return has_next_ ? next_.time : kNever; }
  bool is_finished() const { return (ended_ || damaged_) && !has_next_; }

  bool MoveNextTo(Output& output) {
    if (!output.Add(next_, ring_.next() + sizeof next_)) return false;
    ring_.Consume(RecordBytes(next_.body_bytes));
    Peek();
    return true;
  }

  bool AddExitTo(Output& output) const {
    const char* event = damaged_ ? kDamageEvent : kExitEvent;
    RecordHeader header{};
    header.body_bytes = static_cast<uint16_t>(std::strlen(event));
    header.process = number_;
    return output.Add(header, event);
  }

 private:
  void TakeMemory() {
    const Descriptor memory = fabric::ReceiveMemory(socket_);
    if (!memory.valid() && errno == EAGAIN) return;
    if (fabric::IsSharedMemory(memory, kMemoryBytes)) positions_ = fabric::Mapping(memory, 0, fabric::kMappingUnit);
    if (auto* positions = reinterpret_cast<fabric::RingPositions*>(positions_.data())) {
      ring_ = fabric::RingReader(*positions, memory, fabric::kMappingUnit, kRingBytes);
    }
    ended_ = !ring_.valid();
    damaged_ = ended_ && memory.valid();
  }

  void Peek() {
    has_next_ = false;
    if (damaged_ || ring_.available() == 0) return;
    std::memcpy(&next_, ring_.next(), sizeof next_);
    next_.process = number_;
    damaged_ = next_.kind > Kind::kReceive || next_.body_bytes > kMaxBodyBytes ||
               RecordBytes(next_.body_bytes) > ring_.available();
    has_next_ = !damaged_;
  }

  const Descriptor socket_;
  const uint32_t number_;
  fabric::Mapping positions_;
  fabric::RingReader ring_;
  RecordHeader next_{};
  bool has_next_ = false;
  bool ended_ = false;
  bool damaged_ = false;
};

struct Collector {
  Descriptor listener;
  std::list<Source> sources;
  uint32_t sources_seen = 0;
  Nanoseconds end = kNever;

  void Refresh() {
    for (Descriptor socket; (socket = fabric::AcceptLocally(listener)).valid();) {
      sources.emplace_back(std::move(socket), ++sources_seen);
    }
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
  const Nanoseconds horizon = std::min(Now(), collector->end);
  Output output{buffer, room};
  collector->Refresh();
  collector->Merge(horizon, output);
  collector->sources.remove_if([&](const Source& source) { return source.is_finished() && source.AddExitTo(output); });
  return output.used;
}

void CollectNothingNewer() {
  if (collector) collector->end = Now();
}

}  // namespace wqekit::nic::tap
