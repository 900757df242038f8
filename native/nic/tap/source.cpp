#include "nic/tap/source.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "nic/fabric/local_socket.h"
#include "nic/system/proc.h"

namespace wqekit::nic::tap {

bool Output::Add(const RecordHeader& header, const void* body) {
  if (RecordBytes(header.body_bytes) > room - used) return false;
  std::memcpy(start + used, &header, sizeof header);
  std::memcpy(start + used + sizeof header, body, header.body_bytes);
  used += RecordBytes(header.body_bytes);
  return true;
}

Source::Source(Descriptor socket, uint32_t number)
    : socket_(std::move(socket)), number_(number), ending_(socket_.valid() ? Ending::kNotYet : Ending::kRefused) {}

void Source::Refresh() {
  if (!ring_.valid() && is_running()) TakeMemory();
  if (!ring_.valid() || ending_ == Ending::kDamaged || ending_ == Ending::kOutlived) return;
  // The end is looked for first, so that no record can come after the last look at the ring.
  if (is_running() && HasExited()) ending_ = Ending::kExited;
  if (control()->has_given_up) ending_ = Ending::kCutOff;
  if (!ring_.Refresh()) ending_ = Ending::kDamaged;
  Peek();
}

// A program may close its socket and go on. Only when it exits, or starts another program, does it lose the memory.
bool Source::HasExited() {
  constexpr Nanoseconds kLookInterval = 50 * kMillisecond;
  has_hung_up_ = has_hung_up_ || fabric::HasHungUp(socket_);
  if (!has_hung_up_ || Now() < next_look_) return false;
  next_look_ = Now() + kLookInterval;
  return !FileMappings(fabric::PeerOf(socket_)).Includes(memory_inode_);
}

bool Source::awaits_verdict() const {
  return ring_.valid() && control()->awaited == records_taken_ && control()->judged != records_taken_;
}

void Source::GiveVerdict(bool must_stop) {
  control()->must_stop = must_stop;
  control()->judged = records_taken_;
  fabric::SendWakeUp(socket_);
}

bool Source::MoveNextTo(Output& output) {
  if (!output.Add(next_, ring_.next() + sizeof next_)) return false;
  ring_.Consume(RecordBytes(next_.body_bytes));
  ++records_taken_;
  Peek();
  return true;
}

bool Source::AddExitTo(Output& output) const {
  // In the order of Ending.
  constexpr const char* kMembers[] = {
      "", "", R"(,"damaged":true)", R"(,"escape":"refused")", R"(,"escape":"cut-off")", R"(,"escape":"outlived")"};
  const std::string event = std::string(R"({"kind":"exit")") + kMembers[static_cast<size_t>(ending_)] + '}';
  RecordHeader header{};
  header.body_bytes = static_cast<uint16_t>(event.size());
  header.process = number_;
  return output.Add(header, event.data());
}

void Source::TakeMemory() {
  const Descriptor memory = fabric::ReceiveMemory(socket_);
  if (!memory.valid()) {
    if (errno != EAGAIN) ending_ = errno == EMFILE ? Ending::kRefused : Ending::kExited;
    return;
  }
  struct stat status {};
  fstat(memory.get(), &status);
  memory_inode_ = status.st_ino;
  if (fabric::IsSharedMemory(memory, kMemoryBytes)) control_ = fabric::Mapping(memory, 0, fabric::kMappingUnit);
  if (control() != nullptr) ring_ = fabric::RingReader(control()->ring, memory, fabric::kMappingUnit, kRingBytes);
  if (!ring_.valid()) ending_ = Ending::kDamaged;
}

void Source::Peek() {
  has_next_ = false;
  if (ending_ == Ending::kDamaged || ring_.available() == 0) return;
  std::memcpy(&next_, ring_.next(), sizeof next_);
  next_.process = number_;
  has_next_ = next_.kind <= Kind::kReceive && next_.body_bytes <= kMaxBodyBytes &&
              RecordBytes(next_.body_bytes) <= ring_.available();
  if (!has_next_) ending_ = Ending::kDamaged;
}

}  // namespace wqekit::nic::tap
