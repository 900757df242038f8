#include "nic/tap/tap.h"

#include <pthread.h>

#include <cstdio>
#include <cstring>

#include "nic/fabric/start.h"
#include "nic/hooks/trap.h"
#include "nic/nic.h"
#include "nic/tap/events.h"
#include "nic/tap/injector.h"
#include "nic/tap/recorder.h"
#include "nic/tap/scribe.h"
#include "nic/tap/site_scribe.h"
#include "nic/watch/watcher.h"

namespace wqekit::nic::tap {
namespace {

class Tap final : public Scribe {
 public:
  Tap(bool records_successes, Recorder& recorder) : Scribe(records_successes), recorder_(recorder) {}

  void OnKey(const Key& key, Change change) override {
    if (change != Change::kDestroyed) Scribe::OnKey(key, change);
  }

 private:
  void Write(RecordHeader header, const void* body, size_t bytes) override { recorder_.Write(header, body, bytes); }

  Recorder& recorder_;
};

// It hears of a key's end before the watcher does, so that a report of the loss can say where the key was deregistered.
class KeyEnds final : public Observer {
 public:
  explicit KeyEnds(Recorder& recorder) : recorder_(recorder) {}

  void OnKey(const Key& key, Change change) override {
    if (change == Change::kDestroyed) recorder_.WriteEvent(KeyEvent(key, change));
  }

 private:
  Recorder& recorder_;
};

// Never destroyed, like the device.
Recorder* running = nullptr;

void RecordStacks(Engine& engine) {
  engine.sites.enabled = true;
  engine.observers.Add(std::make_unique<SiteScribe>(*running));
  hooks::DemandTrap(hooks::TrapDemand::kEveryDoorbell);
}

// The child's copy of the socket would hide the end of its parent.
void AfterForkInChild() {
  Scribe::ForgetAll();
  if (running != nullptr) std::exchange(running, nullptr)->Disconnect();
}

__attribute__((constructor)) void WatchForks() { pthread_atfork(nullptr, nullptr, AfterForkInChild); }

}  // namespace

// On failure the process gets no device, since a run that was not checked must not look like a clean one.
void Start(Nic& nic) {
  const std::string collector = nic.Setting("tap");
  const std::string faults = nic.Setting("faults");
  if (collector.empty() && faults.empty()) return;
  running = new Recorder;
  auto injector = std::make_unique<Injector>(nic.engine.clock, *running);
  if (!injector->Parse(faults)) {
    std::fputs("wqekit: WQEKIT_NIC_FAULTS is malformed. Leave it to `wqekit run --fault`.\n", stderr);
    Fail(EINVAL);
  }
  if (!collector.empty() && !running->Connect(collector)) {
    std::fprintf(stderr,
                 "wqekit: %s cannot reach `wqekit run` (%s), so it gets no device. With --check or --trace, the two "
                 "must have the same user and network namespace.\n",
                 program_invocation_short_name, std::strerror(errno));
    Fail(ENODEV);
  }
  if (!collector.empty()) {
    running->WriteEvent(ProcessEvent());
    if (nic.Setting("tap_stops") == "yes") {
      running->StopOnFinding();
      nic.thread.LeavePostsAlone();
    }
    if (nic.Setting("tap_stacks") == "yes") RecordStacks(nic.engine);
    nic.engine.observers.Add(std::make_unique<KeyEnds>(*running));
    watch::Start(nic.engine);
    nic.engine.observers.Add(std::make_unique<Tap>(nic.Setting("tap_completions") == "all", *running));
  }
  if (!faults.empty()) {
    nic.engine.scheduler.Add(*injector);
    nic.engine.observers.Add(std::move(injector));
  }
  fabric::FinishWorkAtExit(nic);
}

}  // namespace wqekit::nic::tap
