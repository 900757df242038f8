// Sockets between one user's processes. Their names are abstract, so the kernel frees them however a process ends.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "nic/core/descriptor.h"

namespace wqekit::nic::fabric {

// None of these waits. On failure each returns an invalid descriptor and sets errno.

// EADDRINUSE: the name is taken.
Descriptor ListenLocally(const std::string& name);
// ECONNREFUSED: nobody listens. EACCES: another user does. EAGAIN: the listener is behind with its callers.
Descriptor ConnectLocally(const std::string& name);
// Hangs up on other users. EAGAIN: nobody else is calling.
Descriptor AcceptLocally(const Descriptor& listener);

// The process at the other end, or -1 if it cannot be seen from here.
pid_t PeerOf(const Descriptor& socket);

// What follows `prefix` in the name of each socket that listens, whoever's it is.
std::vector<std::string> ListenersUnder(const std::string& prefix);

// A connection's first message hands over shared memory.
bool SendMemory(const Descriptor& socket, const Descriptor& memory);
// EAGAIN: it has not come yet. EMFILE: there was no number for it.
Descriptor ReceiveMemory(const Descriptor& socket);

// Later messages only wake the peer.
void SendWakeUp(const Descriptor& socket);
// Discards wake-ups, and says whether the peer has closed its end or died.
bool HasHungUp(const Descriptor& socket);

}  // namespace wqekit::nic::fabric
