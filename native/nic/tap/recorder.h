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
  bool connected() const { return socket_.valid(); }

  // Waits while the ring is full, since a WQE that is not checked would pass for a sound one.
  void Write(RecordHeader header, const void* body, size_t bytes);
  void WriteEvent(const std::string& json) { Write({}, json.data(), json.size()); }

 private:
  Descriptor socket_;
  fabric::Mapping positions_;
  fabric::RingWriter ring_;
};

}  // namespace wqekit::nic::tap
