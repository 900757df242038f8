#include <algorithm>

#include "addon/efa/queues.h"

namespace wqekit::addon::efa {

bool EfaCompletionQueue::take(CompletionRecord& completion, uint64_t& workId) {
  if (drained_.empty()) return takeFromRing(completion, workId);
  workId = drained_.front().workId;
  static_cast<CompletionFields&>(completion) = drained_.front().fields;
  drained_.pop_front();
  return true;
}

bool EfaCompletionQueue::takeFromRing(CompletionRecord& completion, uint64_t& workId) {
  // libefa's only failure is on the entry of a destroyed queue pair, which it has then passed.
  for (int skipped = 0;; skipped++) {
    try {
      if (!CompletionQueue::take(completion, workId)) return false;
      break;
    } catch (const VerbError&) {
      if (skipped == verbs->cqe) throw;
    }
  }
  const auto owner = queuePairs_.find(completion.qpn);
  if (owner != queuePairs_.end()) owner->second->retire(workId);
  return true;
}

void EfaCompletionQueue::drain() {
  CompletionRecord completion;
  uint64_t workId = 0;
  while (takeFromRing(completion, workId)) drained_.push_back({workId, completion});
}

void EfaCompletionQueue::detach(uint32_t qpn) {
  queuePairs_.erase(qpn);
  const auto isItsOwn = [qpn](const Drained& entry) { return entry.fields.qpn == qpn; };
  drained_.erase(std::remove_if(drained_.begin(), drained_.end(), isItsOwn), drained_.end());
}

// libefa does not look at the kind of entry. A send's has no GID, and a write's keeps its length in the same bytes.
void EfaCompletionQueue::readProviderData(CompletionRecord& completion) {
  if (sourceGids == nullptr || completion.opcode != IBV_WC_RECV) return;
  completion.hasSourceGid = efadv_wc_read_sgid(sourceGids, &completion.sourceGid) == 0;
}

namespace {

Value efaCreateCq(const Call& call) {
  Context& context = call.resource<Context>(0);
  const Value options = call[1];
  auto queue = std::make_unique<EfaCompletionQueue>();
  if (options["sourceGid"].flag()) {
    ibv_cq_init_attr_ex attributes = readCqAttributes(call, context, options, *queue);
    efadv_cq_init_attr efa{};
    efa.wc_flags = EFADV_WC_EX_WITH_SGID;
    queue->extended = checkCreated(kCreateCq.name, kCreateCq(context.verbs, &attributes, &efa, sizeof efa));
    queue->verbs = ibv_cq_ex_to_cq(queue->extended);
    queue->sourceGids = kCqFromCqEx(queue->extended);
  } else {
    createVerbsCq(call, context, options, *queue);
  }
  return adoptCq(call, context, options, std::move(queue));
}

const Exports exported{{"efaCreateCq", efaCreateCq}};

}  // namespace
}  // namespace wqekit::addon::efa
