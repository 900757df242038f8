// The Ethernet segment that raw packet queue pairs share, with a tap for tests and a capture file.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "nic/core/descriptor.h"
#include "nic/core/guard.h"
#include "nic/core/resource.h"

namespace wqekit::nic {

class QueuePair;
class Wire;
using Frame = std::vector<uint8_t>;

// Compares one byte of a frame, counted from the start of a header.
struct FlowTest {
  enum class Header { kEthernet, kEtherType, kVlanTag, kIpv4, kIpv6, kTcp, kUdp };
  Header header;
  uint8_t offset;
  uint8_t value;
  uint8_t mask;
};

// Steers the frames that pass all its tests to a queue pair.
class Flow : public Resource {
 public:
  Flow(Wire& wire, std::shared_ptr<QueuePair> qp);
  ~Flow() override;

  const Dependency<QueuePair> qp;
  std::vector<FlowTest> tests;
  // Lower values win.
  uint32_t priority = 0;
  // Whether flows of a lower priority still see the frame.
  bool passes_on = false;

 private:
  Wire& wire_;
};

class Wire {
 public:
  void Transmit(const QueuePair& sender, Frame& frame);
  // A frame from another process, which is neither captured nor recorded here.
  void Receive(Payload bytes);

  void SetCapturing(bool capturing);
  // The oldest captured frames are dropped beyond kMaxCapturedBytes.
  const Frame* oldest_captured() const { return captured_.empty() ? nullptr : &captured_.front(); }
  void DropOldestCaptured();

  // Starts a new pcap file, or stops writing when `path` is empty. Returns 0 or an errno.
  int WritePcap(const char* path);

  static constexpr size_t kMaxCapturedBytes = 64 << 20;

 private:
  friend class Flow;

  void Record(const Frame& frame);
  // `origin` is null for a frame from another process.
  void Steer(const Context* origin, Frame& frame);

  std::vector<Flow*> flows_;
  bool capturing_ = false;
  std::deque<Frame> captured_;
  size_t captured_bytes_ = 0;
  Descriptor pcap_;
};

}  // namespace wqekit::nic
