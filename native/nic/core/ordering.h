// The order that a send queue keeps. docs/guide/races.md has the same rules as a table.
#pragma once

#include "nic/core/work.h"

namespace wqekit::nic {

// Whether two messages of one queue pair travel apart, so that only a fence orders them. SRD keeps no order at all
// (efadv_create_qp_ex.3). A DC initiator runs its streams concurrently (mlx5dv_wr_post.3), and connects to each target
// anew.
inline bool TravelApart(const WorkState& one, const WorkState& other) {
  const Request& first = one.request;
  const Request& second = other.request;
  if (first.operation == Operation::kLocal || second.operation == Operation::kLocal) return false;
  if (first.service != Service::kDcInitiator) return first.service == Service::kSrd;
  return one.stream != other.stream || first.destination_qpn != second.destination_qpn ||
         NodeOf(first.destination) != NodeOf(second.destination) ||
         (first.destination.has_gid && second.destination.has_gid && !Names(first.destination, second.destination));
}

inline bool IsPlainWrite(const WorkState& work) {
  return work.request.operation == Operation::kWrite && !(work.request.flags & Request::kImmediate);
}

// Whether some of its effect still waits for its remainder. Reading a source again has none.
inline bool TakesEffectLater(const WorkState& work) {
  return work.plan.remainder != Plan::Remainder::kNone && work.plan.remainder != Plan::Remainder::kRereading;
}

// Whether a card may let `later` take effect before `earlier`, which was posted ahead of it on the same queue pair.
// `relaxed` says that the remote keys of both have relaxed ordering. Where the sources leave doubt, the answer is no.
inline bool MayPass(const WorkState& earlier, const WorkState& later, bool relaxed = false) {
  if (later.fence == Fence::kFull) return false;
  const Operation first = earlier.request.operation;
  const Operation second = later.request.operation;
  if (second == Operation::kLocal && later.local != Local::kCopy) return false;
  // libmlx5 puts the small fence on the WQE behind a UMR (qp.c), and mlx5dv_wr_post.3 asks for a fence behind a copy.
  if (first == Operation::kLocal) return earlier.local != Local::kOther && later.fence == Fence::kNone;
  if (TravelApart(earlier, later)) return true;
  // The InfiniBand specification's table of work request ordering. It would also let an atomic pass an atomic, but
  // GPU libraries that ship on these cards count on their order.
  if (Fetches(first)) return second != Operation::kRead && !(IsAtomic(first) && IsAtomic(second));
  // ibv_reg_mr.3. A receive's completion, a read and an atomic all see the writes before them.
  return relaxed && IsPlainWrite(earlier) && IsPlainWrite(later);
}

}  // namespace wqekit::nic
