#pragma once

namespace wqekit::nic {

// Points the import slots of the loaded libibverbs and libnl at the software NIC, for a process that could not
// preload it. Idempotent, and safe from any thread. Returns null, or what went wrong.
const char* RewriteImportSlots();

}  // namespace wqekit::nic
