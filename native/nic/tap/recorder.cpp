#include "nic/tap/recorder.h"

#include <algorithm>
#include <cstring>

#include "nic/core/engine.h"
#include "nic/fabric/local_socket.h"

namespace wqekit::nic::tap {
namespace {

constexpr useconds_t kFullRingPause = 200;

}  // namespace

bool Recorder::Connect(const std::string& name) {
  const Descriptor memory = fabric::CreateSharedMemory("wqekit-tap", kMemoryBytes);
  if (!memory.valid()) return false;
  positions_ = fabric::Mapping(memory, 0, fabric::kMappingUnit);
  if (positions_.data() == nullptr) return false;
  auto& positions = *reinterpret_cast<fabric::RingPositions*>(positions_.data());
  ring_ = fabric::RingWriter(positions, memory, fabric::kMappingUnit, kRingBytes);
  if (!ring_.valid()) return false;
  Descriptor socket = fabric::ConnectLocally(name);
  if (socket.valid() && fabric::SendMemory(socket, memory)) socket_ = std::move(socket);
  return connected();
}

void Recorder::Disconnect() {
  socket_ = Descriptor();
  ring_ = fabric::RingWriter();
  positions_ = fabric::Mapping();
}

void Recorder::Write(RecordHeader header, const void* body, size_t bytes) {
  header.body_bytes = static_cast<uint16_t>(std::min(bytes, kMaxBodyBytes));
  const size_t record_bytes = RecordBytes(header.body_bytes);
  while (connected()) {
    if (uint8_t* const record = ring_.Reserve(record_bytes)) {
      header.time = Now();
      std::memcpy(record, &header, sizeof header);
      std::memcpy(record + sizeof header, body, header.body_bytes);
      return ring_.Commit(record_bytes);
    }
    // A process that outlives `wqekit run` carries on unwatched.
    if (fabric::HasHungUp(socket_)) return Disconnect();
    usleep(kFullRingPause);
  }
}

}  // namespace wqekit::nic::tap
