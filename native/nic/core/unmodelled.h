// Remembers the queue pairs that have failed a WQE only because the model lacks it. Their completions cannot say so,
// since a card has no syndrome for that. All three need the device lock.
#pragma once

namespace wqekit::nic {

class QueuePair;

void NoteUnmodelled(const QueuePair& qp);
void ForgetUnmodelled(const QueuePair& qp);
bool MetUnmodelled(const QueuePair& qp);

}  // namespace wqekit::nic
