// What some real cards and hosts refuse. A card imitates them only when WQEKIT_NIC_QUIRKS asks.
#pragma once

#include <string>

namespace wqekit::nic {

struct Quirks {
  // Takes names separated by commas, and refuses an unknown one.
  static Quirks Parse(const std::string& names);

  // Fails as Linux's ib_umem_get would.
  void RequireLockedMemory() const;

  // One Ethernet port with no GID table, for raw packet queue pairs alone.
  bool no_roce = false;
  bool no_memcpy = false;
  // Firmware's dma_mmo_qp: a queue pair copies only once a command has switched that on.
  bool memcpy_per_qp = false;
  // A DC target answers a query only in RTR, and only about the attributes that it has.
  bool dct_queries = false;
  // Pages that were pinned for reading cannot be given write rights.
  bool read_only_pins = false;
  // The limit on locked memory is zero, or has been reached.
  bool memlock_zero = false;
  bool memlock_spent = false;
};

}  // namespace wqekit::nic
