#include "addon/efa/queues.h"

namespace wqekit::addon::efa {

bool EfaCompletionQueue::takeFromRing(CompletionRecord& completion, uint64_t& workId) {
  // libefa's only failure is on the entry of a destroyed queue pair, which it has then passed.
  for (int skipped = 0;; skipped++) {
    try {
      if (!CompletionQueue::takeFromRing(completion, workId)) return false;
      break;
    } catch (const VerbError&) {
      if (skipped == verbs->cqe) throw;
    }
  }
  // libefa 44 does not know the card's status for a peer that never answered. Later releases make a timeout of it.
  constexpr uint32_t kUnreachablePeer = 15;
  if (completion.vendorError == kUnreachablePeer) completion.status = IBV_WC_RESP_TIMEOUT_ERR;
  const auto owner = queuePairs_.find(completion.qpn);
  if (owner != queuePairs_.end()) owner->second->retire(workId);
  return true;
}

// libefa does not look at the kind of entry. A send's has no GID, and a write's keeps its length in the same bytes.
void EfaCompletionQueue::readProviderData(CompletionRecord& completion) {
  if (sourceGids == nullptr || completion.opcode != IBV_WC_RECV) return;
  completion.hasSourceGid = efadv_wc_read_sgid(sourceGids, &completion.sourceGid) == 0;
}

namespace {

// efadv_create_cq leaves out what ibv_create_cq_ex does for any other queue. An event would then name no queue.
void finishCreation(ibv_cq& cq, const ibv_cq_init_attr_ex& attributes) {
  cq.cq_context = attributes.cq_context;
  if (cq.channel == attributes.channel) return;
  cq.channel = attributes.channel;
  cq.channel->refcnt++;
}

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
    finishCreation(*queue->verbs, attributes);
  } else {
    createVerbsCq(call, context, options, *queue);
  }
  return adoptCq(call, context, options, std::move(queue));
}

const Exports exported{{"efaCreateCq", efaCreateCq}};

}  // namespace
}  // namespace wqekit::addon::efa
