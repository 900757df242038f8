#include "addon/completion_queue.h"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "addon/memory.h"
#include "addon/queue_pair.h"

namespace wqekit::addon {

bool CompletionQueue::take(CompletionRecord& completion, uint64_t& workId) {
  if (drained_.empty()) return takeFromRing(completion, workId);
  workId = drained_.front().workId;
  static_cast<CompletionFields&>(completion) = drained_.front().fields;
  drained_.pop_front();
  return true;
}

void CompletionQueue::drain() {
  CompletionRecord completion;
  uint64_t workId = 0;
  for (int failures = 0; !direct && failures <= verbs->cqe;) {
    try {
      if (!takeFromRing(completion, workId)) return;
      drained_.push_back({workId, completion});
    } catch (const VerbError&) {
      failures++;  // The library has passed over the entry of a queue that is gone.
    }
  }
}

bool CompletionQueue::forget(uint32_t qpn) {
  const size_t before = drained_.size();
  drained_.remove_if([qpn](const Drained& entry) { return entry.fields.qpn == qpn; });
  return drained_.size() < before;
}

bool CompletionQueue::takeFromRing(CompletionRecord& completion, uint64_t& workId) {
  static_cast<CompletionFields&>(completion) = {};
  return extended != nullptr ? takeExtended(completion, workId) : takeBasic(completion, workId);
}

// A failed completion has only its id, status, vendor error and QP number.
bool CompletionQueue::takeExtended(CompletionRecord& completion, uint64_t& workId) {
  ibv_poll_cq_attr attributes{};
  const int result = ibv_start_poll(extended, &attributes);
  if (result == ENOENT) return false;
  if (result != 0) throw VerbError{"ibv_start_poll", result < 0 ? EIO : result};

  workId = extended->wr_id;
  completion.status = extended->status;
  completion.qpn = ibv_wc_read_qp_num(extended);
  if (completion.status != IBV_WC_SUCCESS) {
    completion.vendorError = ibv_wc_read_vendor_err(extended);
  } else {
    completion.opcode = ibv_wc_read_opcode(extended);
    completion.byteLength = ibv_wc_read_byte_len(extended);
    if (workId & work_id::kReceive) {
      completion.flags = ibv_wc_read_wc_flags(extended);
      completion.sourceQpn = ibv_wc_read_src_qp(extended);
      completion.sourceLid = ibv_wc_read_slid(extended);
      if (completion.flags & IBV_WC_WITH_IMM) completion.immediate = be32toh(ibv_wc_read_imm_data(extended));
      if (completion.flags & IBV_WC_WITH_INV) completion.immediate = ibv_wc_read_invalidated_rkey(extended);
    }
    if (timestamps) completion.timestamp = ibv_wc_read_completion_ts(extended);
    readProviderData(completion);
  }
  ibv_end_poll(extended);
  return true;
}

bool CompletionQueue::takeBasic(CompletionRecord& completion, uint64_t& workId) {
  ibv_wc wc{};
  const int count = ibv_poll_cq(verbs, 1, &wc);
  if (count == 0) return false;
  if (count < 0) throw VerbError{"ibv_poll_cq", EIO};

  workId = wc.wr_id;
  completion.status = wc.status;
  completion.qpn = wc.qp_num;
  if (wc.status != IBV_WC_SUCCESS) {
    completion.vendorError = wc.vendor_err;
    return true;
  }
  completion.opcode = wc.opcode;
  completion.byteLength = wc.byte_len;
  if (workId & work_id::kReceive) {
    completion.flags = wc.wc_flags;
    completion.sourceQpn = wc.src_qp;
    completion.sourceLid = wc.slid;
    completion.immediate = wc.wc_flags & IBV_WC_WITH_IMM ? be32toh(wc.imm_data) : wc.invalidated_rkey;
  }
  return true;
}

ibv_cq_init_attr_ex readCqAttributes(const Call& call, const Context& context, Value options, CompletionQueue& queue) {
  const auto* channel = call.optionalResource<CompletionChannel>(options["channel"]);
  const auto* parentDomain = call.optionalResource<ProtectionDomain>(options["parentDomain"]);
  context.requireSameDevice(channel);
  context.requireSameDevice(parentDomain);

  ibv_cq_init_attr_ex attributes{};
  attributes.cqe = options["size"].u32();
  attributes.cq_context = static_cast<Resource*>(&queue);
  attributes.channel = channel != nullptr ? channel->verbs : nullptr;
  attributes.wc_flags = IBV_WC_STANDARD_FLAGS;
  queue.timestamps = options["timestamps"].flag();
  if (queue.timestamps) attributes.wc_flags |= IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
  if (parentDomain != nullptr) {
    attributes.comp_mask |= IBV_CQ_INIT_ATTR_MASK_PD;
    attributes.parent_domain = parentDomain->verbs;
  }
  return attributes;
}

Value adoptCq(const Call& call, Context& context, Value options, std::unique_ptr<CompletionQueue> queue) {
  const int size = queue->verbs->cqe;
  return call
      .adopt(std::move(queue), {&context, call.optionalResource<CompletionChannel>(options["channel"]),
                                call.optionalResource<ProtectionDomain>(options["parentDomain"])})
      .set("size", size);
}

namespace {

constexpr uint32_t kStandardCqeSize = 64;

ibv_cq_ex* createExtendedCq(const Context& context, ibv_cq_init_attr_ex& attributes, uint32_t cqeSize) {
  if (context.isMlx5) {
    // Always named, or MLX5_CQE_SIZE in the environment would choose.
    mlx5dv_cq_init_attr mlx5{};
    mlx5.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE;
    mlx5.cqe_size = cqeSize;
    return checkCreated("mlx5dv_create_cq", mlx5dv_create_cq(context.verbs, &attributes, &mlx5));
  }
  if (cqeSize != kStandardCqeSize) context.requireMlx5("mlx5dv_create_cq");
  ibv_cq_ex* created = ibv_create_cq_ex(context.verbs, &attributes);
  const bool mayBeBasic = attributes.wc_flags == IBV_WC_STANDARD_FLAGS;
  if (created == nullptr && mayBeBasic && (errno == EOPNOTSUPP || errno == ENOSYS)) return nullptr;
  return checkCreated("ibv_create_cq_ex", created);
}

Value createCq(const Call& call) {
  Context& context = call.resource<Context>(0);
  const Value options = call[1];
  auto queue = std::make_unique<CompletionQueue>();
  queue->direct = options["direct"].flag();
  createVerbsCq(call, context, options, *queue);
  return adoptCq(call, context, options, std::move(queue));
}

CompletionQueue& libraryOwnedCq(const Call& call) {
  CompletionQueue& queue = call.resource<CompletionQueue>(0);
  if (queue.direct) throw UsageError{"this completion queue is read directly, so libmlx5 must not touch it"};
  return queue;
}

// False for a send whose queue pair has since been reset or destroyed. libmlx5 removes such completions itself;
// other providers leave them.
bool resolveId(const Registry& registry, uint64_t workId, CompletionRecord& completion) {
  if (workId & (work_id::kReceive | work_id::kUnordered)) {
    completion.isReceive = (workId & work_id::kReceive) != 0;
    completion.id = workId & work_id::kUserBits;
    return true;
  }
  auto* qp = registry.find<QueuePair>(static_cast<uint32_t>(workId >> work_id::kHandleShift));
  return qp != nullptr && qp->ledger.complete(static_cast<uint32_t>(workId), completion);
}

// Writes one CompletionRecord at the given offset and returns true, or returns undefined.
Value pollCq(const Call& call) {
  auto* completion = reinterpret_cast<CompletionRecord*>(call.sandbox().at(call[1].u32(), sizeof(CompletionRecord)));
  CompletionQueue& queue = libraryOwnedCq(call);
  uint64_t workId = 0;
  while (queue.take(*completion, workId)) {
    if (resolveId(call.registry(), workId, *completion)) return call.boolean(true);
  }
  return {};
}

Value resizeCq(const Call& call) {
  const CompletionQueue& queue = libraryOwnedCq(call);
  checkResult("ibv_resize_cq", ibv_resize_cq(queue.verbs, static_cast<int>(call[1].u32())));
  return call.number(queue.verbs->cqe);
}

Value armCq(const Call& call) {
  checkResult("ibv_req_notify_cq", ibv_req_notify_cq(libraryOwnedCq(call).verbs, call[1].flag()));
  return {};
}

Value createChannel(const Call& call) {
  Context& context = call.resource<Context>(0);
  ibv_comp_channel* channel = checkCreated("ibv_create_comp_channel", ibv_create_comp_channel(context.verbs));
  makeNonBlocking(channel->fd);
  return call.adopt(std::make_unique<CompletionChannel>(channel), {&context});
}

// The handle of a queue that has fired, or undefined. Acknowledges at once, or destroying the queue would block.
Value takeChannelEvent(const Call& call) {
  ibv_cq* fired = nullptr;
  void* queue = nullptr;
  if (ibv_get_cq_event(call.resource<CompletionChannel>(0).verbs, &fired, &queue) != 0) {
    if (errno == EAGAIN || errno == EINTR) return {};
    throw VerbError{"ibv_get_cq_event", errno};
  }
  ibv_ack_cq_events(fired, 1);
  return call.number(static_cast<Resource*>(queue)->handle());
}

Value watchChannel(const Call& call) {
  CompletionChannel& channel = call.resource<CompletionChannel>(0);
  channel.watcher.watchOnce(call, channel.verbs->fd, channel);
  return {};
}

const Exports exported{
    {"createCq", createCq},           {"pollCq", pollCq},
    {"resizeCq", resizeCq},           {"armCq", armCq},
    {"createChannel", createChannel}, {"takeChannelEvent", takeChannelEvent},
    {"watchChannel", watchChannel},
};

}  // namespace

void createVerbsCq(const Call& call, const Context& context, Value options, CompletionQueue& queue) {
  ibv_cq_init_attr_ex attributes = readCqAttributes(call, context, options, queue);
  if (options["extended"].flag()) queue.extended = createExtendedCq(context, attributes, options["cqeSize"].u32());
  if (queue.extended != nullptr) {
    queue.verbs = ibv_cq_ex_to_cq(queue.extended);
  } else {
    const int size = static_cast<int>(attributes.cqe);
    queue.verbs =
        checkCreated("ibv_create_cq", ibv_create_cq(context.verbs, size, attributes.cq_context, attributes.channel, 0));
  }
}

}  // namespace wqekit::addon
