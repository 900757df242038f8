#pragma once

namespace wqekit::nic {
class Nic;
}

namespace wqekit::nic::tap {

// Starts watching the device if a setting asks for it: `tap` names the collector, `tap_completions` is "all" to record
// successes too, and `faults` holds the rules to inject.
void Start(Nic& nic);

}  // namespace wqekit::nic::tap
