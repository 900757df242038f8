#include "nic/core/unmodelled.h"

#include <set>

namespace wqekit::nic {
namespace {

// Never destroyed, since queue pairs may outlive static destructors.
std::set<const QueuePair*>& Noted() {
  static auto& noted = *new std::set<const QueuePair*>;
  return noted;
}

}  // namespace

void NoteUnmodelled(const QueuePair& qp) { Noted().insert(&qp); }

void ForgetUnmodelled(const QueuePair& qp) { Noted().erase(&qp); }

bool MetUnmodelled(const QueuePair& qp) { return Noted().count(&qp) != 0; }

}  // namespace wqekit::nic
