#include "nic/tap/recorder.h"

#include <poll.h>
#include <signal.h>

#include <algorithm>
#include <cstring>

#include "nic/core/engine.h"
#include "nic/fabric/local_socket.h"

namespace wqekit::nic::tap {
namespace {

constexpr useconds_t kFullRingPause = 200;
constexpr int kVerdictPauseMilliseconds = 100;

// A debugger stops here, and can let the program go on. Without one it dies with a core file, whatever its handlers.
void StopAtFinding() {
  struct sigaction fatal {};
  struct sigaction programs {};
  sigset_t trap, blocked;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  sigaction(SIGTRAP, &fatal, &programs);
  pthread_sigmask(SIG_UNBLOCK, &trap, &blocked);
  raise(SIGTRAP);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  sigaction(SIGTRAP, &programs, nullptr);
}

}  // namespace

bool Recorder::Connect(const std::string& name) {
  const Descriptor memory = fabric::CreateSharedMemory("wqekit-tap", kMemoryBytes);
  if (!memory.valid()) return false;
  control_ = fabric::Mapping(memory, 0, fabric::kMappingUnit);
  if (control_.data() == nullptr) return false;
  ring_ = fabric::RingWriter(control().ring, memory, fabric::kMappingUnit, kRingBytes);
  if (!ring_.valid()) return false;
  Descriptor socket = fabric::ConnectLocally(name);
  if (socket.valid() && fabric::SendMemory(socket, memory)) socket_ = std::move(socket);
  return connected();
}

void Recorder::Disconnect() {
  socket_ = Descriptor();
  ring_ = fabric::RingWriter();
  control_ = fabric::Mapping();
}

void Recorder::Write(RecordHeader header, const void* body, size_t bytes) {
  header.body_bytes = static_cast<uint16_t>(std::min(bytes, kMaxBodyBytes));
  const size_t record_bytes = RecordBytes(header.body_bytes);
  while (connected()) {
    if (uint8_t* const record = ring_.Reserve(record_bytes)) {
      header.time = Now();
      std::memcpy(record, &header, sizeof header);
      std::memcpy(record + sizeof header, body, header.body_bytes);
      if (stops_on_finding_) control().awaited = records_ + 1;
      ++records_;
      ring_.Commit(record_bytes);
      if (stops_on_finding_ && AwaitVerdict()) StopAtFinding();
      return;
    }
    // Either `wqekit run` has ended or the program has closed the socket. Nothing says that room will ever come.
    if (fabric::HasHungUp(socket_)) {
      control().has_given_up = true;
      return Disconnect();
    }
    usleep(kFullRingPause);
  }
}

// Says whether the process must stop.
bool Recorder::AwaitVerdict() {
  fabric::SendWakeUp(socket_);
  while (!fabric::HasHungUp(socket_)) {
    if (control().judged == records_) return control().must_stop;
    pollfd wanted{socket_.get(), POLLIN, 0};
    poll(&wanted, 1, kVerdictPauseMilliseconds);
  }
  return false;
}

}  // namespace wqekit::nic::tap
