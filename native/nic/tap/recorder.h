#pragma once

#include <string>

#include "nic/tap/records.h"

namespace wqekit::nic::tap {

// The watched process's end of the tap.
class Recorder {
 public:
  // False, with errno set, when no collector of this user has that name.
  bool Connect(const std::string& name);
  void Disconnect();
  // From now on, each record is judged before Write returns. At the first finding this thread raises SIGTRAP.
  void StopOnFinding() { stops_on_finding_ = true; }
  bool connected() const { return socket_.valid(); }

  // Waits while the ring is full, since a WQE that is not checked would pass for a sound one.
  void Write(RecordHeader header, const void* body, size_t bytes);
  void WriteEvent(const std::string& json) { Write({}, json.data(), json.size()); }

 private:
  bool AwaitVerdict();
  Control& control() const { return *reinterpret_cast<Control*>(control_.data()); }

  Descriptor socket_;
  fabric::Mapping control_;
  fabric::RingWriter ring_;
  uint64_t records_ = 0;
  bool stops_on_finding_ = false;
};

}  // namespace wqekit::nic::tap
