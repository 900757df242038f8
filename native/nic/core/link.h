#pragma once

#include "nic/core/guard.h"
#include "nic/core/messages.h"

namespace wqekit::nic {

enum class SendResult {
  kSent,
  // No room just now. The requester tries again shortly, and no retry is used up.
  kBusy,
  // Nobody has that address. The requester waits for its retry timer.
  kUnreachable,
  // The payload's memory has gone (see Copy).
  kSourceFault,
};

// Carries messages to other processes, in order and without loss, and hands those that arrive to Engine::Deliver.
// No timer runs while a request is with a peer, so a slow peer is harmless. When one dies, call Engine::ReportLost.
// Every method is called under the device lock.
class Link {
 public:
  virtual ~Link() = default;

  // From kMtuBytes to kMaxFragmentBytes, and constant.
  virtual uint32_t max_payload() const = 0;

  virtual SendResult Send(const Request& request, Payload payload) = 0;

  // Cannot refuse. If the payload faults, send Verdict::kAccessError in its place.
  virtual void Reply(const Response& response, Payload payload) = 0;

  // Offers an Ethernet frame to every other process. One that has no room for it misses it, as on a real network.
  virtual void Broadcast(const Request& request, Payload frame) = 0;

  // Delivers what has arrived, and says whether there was anything.
  virtual bool Poll() = 0;

  // Whether, since the last call, data has come or gone faster than the other end could keep up.
  virtual bool WasSaturated() = 0;

  // The device thread is about to sleep. Returns a descriptor that turns readable when it should wake, or -1.
  virtual int PrepareToSleep() = 0;
};

}  // namespace wqekit::nic
