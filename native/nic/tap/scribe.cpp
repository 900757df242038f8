#include "nic/tap/scribe.h"

#include <infiniband/mlx5dv.h>

#include "nic/core/lasting.h"
#include "nic/core/queue_pair.h"
#include "nic/core/report.h"
#include "nic/tap/events.h"

namespace wqekit::nic::tap {
namespace {

constexpr int kQpnBits = 24;
constexpr int kCqeOpcodeShift = 4;

// Never destroyed, since the device thread outlives static destructors.
std::vector<Scribe*>& scribes() { return Lasting<std::vector<Scribe*>>(); }

void WriteReport(const std::string& json) {
  for (Scribe* scribe : scribes()) scribe->WriteEvent(json);
}

RecordHeader HeaderOf(Kind kind, const QueuePair& qp, uint32_t counter, uint32_t site) {
  RecordHeader header{};
  header.kind = kind;
  header.queue = qp.adapter.slot << kQpnBits | qp.number;
  header.counter = counter;
  header.site = site;
  return header;
}

bool IsErrorCqe(const uint8_t* entry, size_t bytes) {
  if (bytes != sizeof(mlx5_cqe64)) return false;
  const int opcode = entry[offsetof(mlx5_cqe64, op_own)] >> kCqeOpcodeShift;
  return opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR;
}

}  // namespace

Scribe::Scribe(bool records_successes) : records_successes_(records_successes) {
  scribes().push_back(this);
  Report::SetListener(WriteReport);
}

Scribe::~Scribe() {
  scribes().erase(std::remove(scribes().begin(), scribes().end(), this), scribes().end());
  if (scribes().empty()) Report::SetListener(nullptr);
}

void Scribe::ForgetAll() {
  scribes().clear();
  Report::SetListener(nullptr);
}

void Scribe::OnQueuePair(const QueuePair& qp, Change change) { WriteEvent(QueueEvent(qp, change)); }

void Scribe::OnKey(const Key& key, Change change) { WriteEvent(KeyEvent(key, change)); }

// Not at the fetch, which may come before an earlier UMR has run, and so before the WQE's keys are what it needs.
void Scribe::OnTurn(const QueuePair& qp, const Work& work) {
  // A WQE that claims no size still has its control segment.
  Write(HeaderOf(Kind::kWqe, qp, work.tag, work.site), work.wqe,
        std::max<size_t>(work.wqe_bytes, sizeof(mlx5_wqe_ctrl_seg)));
}

void Scribe::OnReceiveEntry(const QueuePair& qp, const ReceiveEntry& entry) {
  RecordHeader header = HeaderOf(Kind::kReceive, qp, entry.index, entry.site);
  header.pd = entry.pd;
  header.header = static_cast<uint32_t>(entry.header);
  header.is_taken = entry.is_taken;
  Write(header, entry.bytes, entry.length);
}

void Scribe::OnCompletion(const QueuePair& qp, const CompletionQueue&, const uint8_t* entry, size_t bytes) {
  if (records_successes_ || IsErrorCqe(entry, bytes)) Write(HeaderOf(Kind::kCqe, qp, 0, 0), entry, bytes);
}

void Scribe::OnFault(const QueuePair& qp, Fault fault, uint32_t counter) { WriteEvent(FaultEvent(qp, fault, counter)); }

}  // namespace wqekit::nic::tap
