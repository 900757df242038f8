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

// How closely this process looks at the link, which tells a peer whether it must wake us.
enum class Attention {
  // Nobody is expected to look before the device thread does.
  kAbsent,
  // Somebody is looking, and after PrepareToSleep will probably be back within a microsecond or two.
  kWatching,
  // As kWatching, after `descriptor` turned readable.
  kWoken,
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
  // The next Poll also finds a process that has only just sent its first message, which takes a system call.
  virtual void ExpectCallers() = 0;

  // Whether, since the last call, data has come or gone faster than the other end could keep up.
  virtual bool WasSaturated() = 0;

  virtual void SetAttention(Attention attention) = 0;
  // From now on, a message turns `descriptor` readable. False if one has come already.
  virtual bool PrepareToSleep() = 0;
  virtual int descriptor() const = 0;
};

}  // namespace wqekit::nic
