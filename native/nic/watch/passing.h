#pragma once

#include "nic/watch/send_ledger.h"

namespace wqekit::nic::watch {

// Reports earlier work that the ledger's newest WQE may pass, and shares memory or a key with. A missing fence alone is
// no mistake.
void CheckPassing(SendLedger& ledger, const Posted& later);

}  // namespace wqekit::nic::watch
