#include "nic/ethernet/wire.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <time.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "nic/core/queue_pair.h"
#include "nic/ethernet/packet.h"

namespace wqekit::nic {
namespace {

// The classic pcap format, in host byte order, which readers tell from the magic number.
struct PcapFileHeader {
  uint32_t magic = 0xa1b2c3d4;
  uint16_t major_version = 2;
  uint16_t minor_version = 4;
  uint32_t reserved[2] = {};
  uint32_t snapshot_length = 0x40000;
  uint32_t link_type_ethernet = 1;
};

struct PcapRecordHeader {
  uint32_t seconds;
  uint32_t microseconds;
  uint32_t saved_bytes;
  uint32_t original_bytes;
};

bool Passes(const FlowTest& test, const Frame& frame, const PacketHeaders& headers) {
  // In the order of FlowTest::Header.
  const size_t starts[] = {0,           headers.ether_type, headers.vlan_tag, headers.ipv4, headers.ipv6,
                           headers.tcp, headers.udp};
  const size_t start = starts[static_cast<size_t>(test.header)];
  if (start == 0 && test.header != FlowTest::Header::kEthernet) return false;
  return start + test.offset < frame.size() && ((frame[start + test.offset] ^ test.value) & test.mask) == 0;
}

}  // namespace

Flow::Flow(Wire& wire, std::shared_ptr<QueuePair> target) : qp(std::move(target)), wire_(wire) {
  wire_.flows_.push_back(this);
}

Flow::~Flow() { wire_.flows_.erase(std::find(wire_.flows_.begin(), wire_.flows_.end(), this)); }

void Wire::Transmit(const QueuePair& sender, Frame& frame) {
  if (pcap_.valid()) Record(frame);
  if (capturing_) {
    captured_.push_back(frame);
    captured_bytes_ += frame.size();
    while (captured_bytes_ > kMaxCapturedBytes) DropOldestCaptured();
  }
  if (!flows_.empty()) Steer(sender.owner, frame);
}

void Wire::Receive(Payload bytes) {
  if (flows_.empty()) return;
  Frame frame;
  for (const Span& span : bytes) frame.insert(frame.end(), span.data, span.data + span.size);
  if (!frame.empty()) Steer(nullptr, frame);
}

void Wire::Steer(const Context* origin, Frame& frame) {
  const PacketHeaders headers = ParsePacket(frame.data(), frame.size());
  std::vector<const Flow*> matching;
  uint32_t winning_priority = UINT32_MAX;
  for (const Flow* flow : flows_) {
    const auto passes = [&](const FlowTest& test) { return Passes(test, frame, headers); };
    if (!std::all_of(flow->tests.begin(), flow->tests.end(), passes)) continue;
    matching.push_back(flow);
    if (!flow->passes_on) winning_priority = std::min(winning_priority, flow->priority);
  }
  std::vector<const QueuePair*> served;
  for (const Flow* flow : matching) {
    if (flow->priority > winning_priority) continue;
    if (std::find(served.begin(), served.end(), flow->qp.get()) != served.end()) continue;
    served.push_back(flow->qp.get());
    // The lowest bit of a MAC marks a group.
    if (flow->qp->owner == origin) flow->qp->OnOwnFrame(frame[0] & 1);
    flow->qp->responder.AcceptFrame({frame.data(), frame.size()});
  }
}

void Wire::SetCapturing(bool capturing) {
  capturing_ = capturing;
  captured_.clear();
  captured_bytes_ = 0;
}

void Wire::DropOldestCaptured() {
  captured_bytes_ -= captured_.front().size();
  captured_.pop_front();
}

int Wire::WritePcap(const char* path) {
  if (*path == '\0') {
    pcap_ = Descriptor();
    return 0;
  }
  constexpr mode_t kReadAndWrite = 0666;
  Descriptor file = Descriptor::Hidden(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, kReadAndWrite));
  const PcapFileHeader header;
  if (!file.valid() || write(file.get(), &header, sizeof header) < 0) return errno;
  pcap_ = std::move(file);
  return 0;
}

// One unbuffered write for each frame, so that the file is whole up to the moment of a crash.
void Wire::Record(const Frame& frame) {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const auto bytes = static_cast<uint32_t>(frame.size());
  PcapRecordHeader header{static_cast<uint32_t>(now.tv_sec), static_cast<uint32_t>(now.tv_nsec / 1000), bytes, bytes};
  const iovec parts[] = {{&header, sizeof header}, {const_cast<uint8_t*>(frame.data()), frame.size()}};
  const ssize_t written = writev(pcap_.get(), parts, 2);
  if (written == static_cast<ssize_t>(sizeof header + bytes)) return;
  std::fprintf(stderr, "wqekit: the pcap file ends here: %s\n", std::strerror(written < 0 ? errno : ENOSPC));
  pcap_ = Descriptor();
}

}  // namespace wqekit::nic
