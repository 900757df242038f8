#pragma once

namespace wqekit::nic {

// A global that is made at its first use and never destroyed. Another library's constructor may reach the NIC before
// the NIC's own have run, and the device thread runs on while the process exits.
template <typename T>
T& Lasting() {
  static T& value = *new T;
  return value;
}

}  // namespace wqekit::nic
