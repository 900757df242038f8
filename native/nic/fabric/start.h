#pragma once

namespace wqekit::nic {
class Nic;
}

namespace wqekit::nic::fabric {

// Joins the fabric that the `fabric` setting names, if any.
void Start(Nic& nic);

// Has the device take up what was posted just before exit(), as a card would have long since. The observer, if there is
// one, then hears of queues that were left stalled.
void FinishWorkAtExit(Nic& nic);

}  // namespace wqekit::nic::fabric
