#include "nic/tap/tap.h"

#include <infiniband/mlx5dv.h>
#include <pthread.h>

#include <cstdio>
#include <cstring>

#include "nic/core/report.h"
#include "nic/fabric/start.h"
#include "nic/nic.h"
#include "nic/tap/events.h"
#include "nic/tap/injector.h"
#include "nic/tap/recorder.h"

namespace wqekit::nic::tap {
namespace {

constexpr int kQpnBits = 24;
constexpr int kCqeOpcodeShift = 4;

RecordHeader HeaderOf(Kind kind, const QueuePair& qp, uint32_t counter) {
  return {kind, 0, 0, qp.adapter.slot << kQpnBits | qp.number, counter, 0};
}

bool IsErrorCqe(const uint8_t* entry, size_t bytes) {
  if (bytes != sizeof(mlx5_cqe64)) return false;
  const int opcode = entry[offsetof(mlx5_cqe64, op_own)] >> kCqeOpcodeShift;
  return opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR;
}

class Tap final : public Observer {
 public:
  void OnQueuePair(const QueuePair& qp, Change change) override {
    if (recorder.connected()) recorder.WriteEvent(QueueEvent(qp, change));
  }

  void OnKey(const Key& key, Change change) override {
    if (recorder.connected()) recorder.WriteEvent(KeyEvent(key, change));
  }

  void OnFetch(const QueuePair& qp, Work& work) override {
    // A WQE that claims no size still has its control segment.
    const size_t bytes = std::max<size_t>(work.wqe_bytes, sizeof(mlx5_wqe_ctrl_seg));
    if (recorder.connected()) recorder.Write(HeaderOf(Kind::kWqe, qp, work.tag), work.wqe, bytes);
  }

  void OnCompletion(const QueuePair& qp, const CompletionQueue&, const uint8_t* entry, size_t bytes) override {
    if (records_successes || IsErrorCqe(entry, bytes)) recorder.Write(HeaderOf(Kind::kCqe, qp, 0), entry, bytes);
  }

  void OnFault(const QueuePair& qp, Fault fault, uint32_t counter) override {
    if (recorder.connected()) recorder.WriteEvent(FaultEvent(qp, fault, counter));
  }

  Recorder recorder;
  bool records_successes = false;
};

Tap* running = nullptr;

void WriteReport(const std::string& json) { running->recorder.WriteEvent(json); }

// The child's copy of the socket would hide the end of its parent.
void AfterForkInChild() {
  Report::SetListener(nullptr);
  if (running != nullptr) std::exchange(running, nullptr)->recorder.Disconnect();
}

__attribute__((constructor)) void WatchForks() { pthread_atfork(nullptr, nullptr, AfterForkInChild); }

}  // namespace

// On failure the process gets no device, since a run that was not checked must not look like a clean one.
void Start(Nic& nic) {
  const std::string collector = nic.Setting("tap");
  const std::string faults = nic.Setting("faults");
  if (collector.empty() && faults.empty()) return;
  auto tap = std::make_unique<Tap>();
  auto injector = std::make_unique<Injector>(nic.engine.clock, tap->recorder);
  if (!injector->Parse(faults)) {
    std::fputs("wqekit: WQEKIT_NIC_FAULTS is malformed. Leave it to `wqekit run --fault`.\n", stderr);
    Fail(EINVAL);
  }
  if (!collector.empty() && !tap->recorder.Connect(collector)) {
    std::fprintf(stderr,
                 "wqekit: %s cannot reach `wqekit run` (%s), so it gets no device. With --check or --trace, the two "
                 "must have the same user and network namespace.\n",
                 program_invocation_short_name, std::strerror(errno));
    Fail(ENODEV);
  }
  tap->records_successes = nic.Setting("tap_completions") == "all";
  tap->recorder.WriteEvent(ProcessEvent());
  running = tap.get();
  if (!collector.empty()) Report::SetListener(WriteReport);
  nic.engine.observers.Add(std::move(tap));
  if (!faults.empty()) {
    nic.engine.scheduler.Add(*injector);
    nic.engine.observers.Add(std::move(injector));
  }
  fabric::FinishWorkAtExit(nic);
}

}  // namespace wqekit::nic::tap
