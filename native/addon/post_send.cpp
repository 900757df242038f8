// Posts a batch of raw and ordinary requests, whole or not at all.
#include <infiniband/mlx5dv.h>

#include "addon/request.h"

namespace wqekit::addon {
namespace {

class RecordCursor {
 public:
  RecordCursor(uint8_t* start, uint32_t length) : next_(start), left_(length) {}

  bool done() const { return left_ == 0; }

  RecordHeader& take() {
    auto* header = reinterpret_cast<RecordHeader*>(next_);
    const uint32_t size = header->size;
    if (size < sizeof(RecordHeader) || size > left_ || size % kRecordAlignment != 0) {
      throw UsageError{"malformed batch record"};
    }
    next_ += size;
    left_ -= size;
    return *header;
  }

 private:
  uint8_t* next_;
  uint32_t left_;
};

// Rolls the provider back unless it is completed.
class OpenBatch {
 public:
  explicit OpenBatch(ibv_qp_ex* qp) : qp_(qp) { ibv_wr_start(qp); }
  ~OpenBatch() {
    if (qp_ != nullptr) ibv_wr_abort(qp_);
  }
  OpenBatch(const OpenBatch&) = delete;
  OpenBatch& operator=(const OpenBatch&) = delete;

  int complete() {
    const int result = ibv_wr_complete(qp_);
    qp_ = nullptr;
    return result;
  }

 private:
  ibv_qp_ex* qp_;
};

[[noreturn]] void refuseRawWqe(uint32_t claimed, uint32_t given, uint32_t slot) {
  if (given < kOctowordBytes) throw UsageError{"the WQE is shorter than its 16-byte control segment"};
  if (claimed == 0) throw UsageError{"the WQE has ds 0, which libmlx5 would count but never send"};
  const std::string size =
      "the WQE has ds " + std::to_string(claimed / kOctowordBytes) + " (" + std::to_string(claimed) + " bytes), but ";
  if (claimed > given) throw UsageError{size + "its buffer holds only " + std::to_string(given) + " whole bytes"};
  throw UsageError{size + "this queue pair was sized for " + std::to_string(slot) +
                   ", and libmlx5 would overwrite live WQEs; raise maxSge or maxInline"};
}

// mlx5dv_wr_raw_wqe copies as many bytes as the WQE claims to have, wherever they land.
const uint8_t* checkedRawWqe(const RecordHeader& header, uint32_t slot) {
  const auto* wqe = reinterpret_cast<const uint8_t*>(&header + 1);
  const uint32_t given = header.size - sizeof header;
  const uint32_t claimed = given < kOctowordBytes ? 0 : claimedBytes(wqe);
  if (claimed == 0 || claimed > given || claimed > slot) refuseRawWqe(claimed, given, slot);
  return wqe;
}

[[noreturn]] void refuseRawQueue() { throw UsageError{"the queue pair was not created for raw WQEs"}; }

Request batchedRequest(const Registry& registry, const QueuePair& qp, RecordHeader& header) {
  const Request request(registry, qp, header);
  if (request.bindsType1Window()) throw UsageError{"a type 1 window is bound by a request posted on its own"};
  return request;
}

void postExtended(const Registry& registry, QueuePair& qp, RecordCursor records) {
  const bool takesRaw = qp.enabledKinds >> static_cast<unsigned>(RecordKind::kRaw) & 1;
  const uint32_t slot = qp.ledger.slotBytes();
  uint32_t count = 0;
  OpenBatch batch(qp.extended);
  for (; !records.done(); count++) {
    RecordHeader& header = records.take();
    if (header.kind == RecordKind::kRaw) {
      if (!takesRaw) refuseRawQueue();
      const uint8_t* wqe = checkedRawWqe(header, slot);
      qp.extended->wr_id = qp.reserve(count, header.id | uint64_t{header.flags} << SendLedger::kStandsForShift);
      mlx5dv_wr_raw_wqe(qp.mlx5, wqe);
    } else {
      const Request request = batchedRequest(registry, qp, header);
      request.build(qp.reserve(count, header.id));
    }
  }
  checkResult("ibv_wr_complete", batch.complete());
  qp.commit(count);
}

struct ClassicRequest {
  ibv_send_wr wr;
  ibv_sge inlineBuffer;
  uint32_t windowKey;
};

// Posts the requests from `first` up to the next bind, and returns where it stopped. The provider reads a window's
// present key from the window, so two binds of one window cannot share a call.
uint32_t postChain(QueuePair& qp, std::vector<ClassicRequest>& requests, uint32_t first) {
  uint32_t end = first + 1;
  for (; end < requests.size() && requests[end].wr.opcode != IBV_WR_BIND_MW; end++) {
    requests[end - 1].wr.next = &requests[end].wr;
  }
  ibv_send_wr& head = requests[first].wr;
  if (head.opcode == IBV_WR_BIND_MW) head.bind_mw.mw->rkey = requests[first].windowKey;

  ibv_send_wr* refused = &head;
  const int result = ibv_post_send(qp.verbs, &head, &refused);
  uint32_t reached = first;
  while (reached < end && (result == 0 || &requests[reached].wr != refused)) reached++;
  qp.commit(reached - first);
  if (result == 0) return end;
  const std::string remark = ". It refused request " + std::to_string(reached) + " after posting those before it";
  throw VerbError{"ibv_post_send", errorOf(result), reached > 0 ? remark : ""};
}

// ibv_post_send cannot roll back, so everything that we know how to check is checked first.
void postClassic(const Registry& registry, QueuePair& qp, RecordCursor records) {
  uint32_t count = 0;
  for (RecordCursor counter = records; !counter.done(); counter.take()) count++;
  std::vector<ClassicRequest> requests(count);
  for (uint32_t i = 0; i < count; i++) {
    RecordHeader& header = records.take();
    if (header.kind == RecordKind::kRaw) refuseRawQueue();
    const Request request = batchedRequest(registry, qp, header);
    requests[i].wr = request.toSendWr(qp.reserve(i, header.id), requests[i].inlineBuffer);
    if (header.kind == RecordKind::kBindWindow) requests[i].windowKey = requests[i].wr.bind_mw.mw->rkey;
  }
  for (uint32_t next = 0; next < count;) next = postChain(qp, requests, next);
}

bool postLoneType1Bind(const Registry& registry, QueuePair& qp, RecordCursor records) {
  RecordHeader& header = records.take();
  if (header.kind != RecordKind::kBindWindow || !records.done()) return false;
  const Request request(registry, qp, header);
  if (!request.bindsType1Window()) return false;
  request.bindType1Window(qp.reserve(0, header.id));
  qp.commit(1);
  return true;
}

Value postSend(const Call& call) {
  const uint32_t offset = call[1].u32();
  const uint32_t length = call[2].u32();
  if ((offset | length) % kRecordAlignment != 0) throw UsageError{"batch records must be aligned to 16 bytes"};
  const RecordCursor records(call.sandbox().at(offset, length), length);
  QueuePair& qp = call.resource<QueuePair>(0);
  qp.requireLibraryOwned();
  if (qp.caps.max_send_wr == 0) throw UsageError{"this queue pair has no send queue"};
  if (!qp.hasReachedRts)
    throw UsageError{"the queue pair is not connected: it must reach the rts state before it sends"};
  if (records.done() || postLoneType1Bind(call.registry(), qp, records)) return {};
  if (qp.extended != nullptr) {
    postExtended(call.registry(), qp, records);
  } else {
    postClassic(call.registry(), qp, records);
  }
  return {};
}

const Exports exported{{"postSend", postSend}};

}  // namespace
}  // namespace wqekit::addon
