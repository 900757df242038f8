#include "nic/nic.h"

#include <pthread.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "nic/schedule/start.h"

namespace wqekit::nic {
namespace {

constexpr char kDefaultCard[] = "mlx5_soft0";
constexpr size_t kMaxCardName = 32;
constexpr size_t kFewContexts = 64;

Nic* instance = nullptr;
// Left as it was in the child of a fork, which has none of its threads and must not touch its queues.
Nic* volatile parents_instance = nullptr;

// Outlives a fork, as the environment does.
std::map<std::string, std::string>& Settings() {
  static auto* settings = new std::map<std::string, std::string>;
  return *settings;
}

std::string VariableOf(const std::string& name) {
  std::string variable = "WQEKIT_NIC_";
  for (const char letter : name) variable += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return variable;
}

void AfterForkInChild() {
  if (instance != nullptr) parents_instance = std::exchange(instance, nullptr);
  DeviceLock::ReleaseInChild();
}

__attribute__((constructor)) void WatchForks() {
  pthread_atfork(DeviceLock::Acquire, DeviceLock::Release, AfterForkInChild);
}

}  // namespace

Nic& Nic::Get() {
  if (instance == nullptr) instance = new Nic;
  return *instance;
}

std::string Nic::Setting(const std::string& name) const {
  const auto given = Settings().find(name);
  if (given != Settings().end()) return given->second;
  const char* value = std::getenv(VariableOf(name).c_str());
  return value == nullptr ? "" : value;
}

void Nic::Configure(const std::string& name, const std::string& value) {
  Apply(name, value);
  Settings()[name] = value;
}

// Settings that are not named here belong to extensions, which read them when they need to.
void Nic::Apply(const std::string& name, const std::string& value) {
  if (name == "mode") {
    Require(value == "thread" || value == "stepped");
    thread.SetStepped(value == "stepped");
    engine.clock.SetStopped(value == "stepped");
    if (const int error = contexts_.empty() ? 0 : thread.Wake()) Fail(error);
  } else if (name == "schedule") {
    schedule::Choose(*this, value);
    if (const int error = contexts_.empty() ? 0 : thread.Wake()) Fail(error);
  } else if (name == "link") {
    Require(value == "infiniband" || value == "ethernet");
  } else if (name == "quirks") {
    Quirks::Parse(value);
  } else if (name == "pcap") {
    if (const int error = engine.wire.WritePcap(value.c_str())) Fail(error);
  } else if (name == "node") {
    char* end;
    const unsigned long node = std::strtoul(value.c_str(), &end, 10);
    Require(*end == '\0' && node <= kMaxNode);
    SetNode(static_cast<uint32_t>(node));
  } else if (name == "cards" && started_) {
    for (size_t start = 0; start < value.size();) {
      const size_t comma = std::min(value.find(',', start), value.size());
      AddCard(value.substr(start, comma - start));
      start = comma + 1;
    }
  }
}

void Nic::SetNode(uint32_t node) {
  Require(node >= 1 && node <= kMaxNode);
  Require(cards_.empty() || node == engine.node(), EBUSY);
  engine.SetNode(node);
}

void Nic::Start() {
  if (std::exchange(started_, true)) return;
  const auto report = [](const char* what, const std::string& value, auto action) {
    try {
      action();
    } catch (const CommandError& failure) {
      std::fprintf(stderr, "wqekit: cannot use %s=%s: %s\n", what, value.c_str(), std::strerror(failure.code));
    }
  };
  const auto apply = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) report(VariableOf(name).c_str(), value, [&] { Apply(name, value); });
  };
  apply("mode", Setting("mode"));
  apply("node", Setting("node"));
  apply("link", Setting("link"));
  apply("quirks", Setting("quirks"));
  // A file given by call is open already, and the child of a fork must not empty its parent's.
  if (Settings().count("pcap") == 0 && parents_instance == nullptr) apply("pcap", Setting("pcap"));
  StartExtensions(*this);
  const std::string names = Setting("cards");
  apply("cards", names.empty() ? kDefaultCard : names);
}

const std::vector<std::unique_ptr<Card>>& Nic::cards() {
  Start();
  return cards_;
}

Card* Nic::FindCard(const std::string& name) {
  for (const std::unique_ptr<Card>& card : cards()) {
    if (card->name == name) return card.get();
  }
  return nullptr;
}

void Nic::AddCard(const std::string& name) {
  if (FindCard(name) != nullptr) return;
  Require(name.size() <= kMaxCardName, ENODEV);
  std::unique_ptr<Card> card = MakeCard(*this, name, static_cast<uint32_t>(cards_.size()));
  Require(card != nullptr, ENODEV);
  Require(cards_.size() < kMaxCards, ENOSPC);
  engine.Attach(*card);
  cards_.push_back(std::move(card));
}

int Nic::OpenContext(Card& card) {
  InstallGuard();
  // The search makes a system call for each context, so among many it is made only each time that they double.
  const size_t count = contexts_.size();
  if (count < kFewContexts || (count & (count - 1)) == 0) ReleaseAllAbandoned();
  if (const int error = thread.Wake()) Fail(error);
  Descriptor descriptor;
  auto context = std::make_unique<Context>(card, event_files_, descriptor);
  const FileId id = context->file().id();
  contexts_[id] = std::move(context);
  return descriptor.Release();
}

Context* Nic::FindContext(int descriptor, const FileId& id) {
  const auto found = contexts_.find(id);
  if (found != contexts_.end()) return found->second.get();
  if (parents_instance == nullptr || parents_instance->contexts_.count(id) == 0) return nullptr;
  const std::string& name = parents_instance->contexts_[id]->card.name;
  AddCard(name);
  return contexts_.emplace(id, std::make_unique<Context>(*FindCard(name), event_files_, descriptor))
      .first->second.get();
}

void Nic::ReleaseIfAbandoned(const FileId& id) {
  const auto context = contexts_.find(id);
  if (context != contexts_.end() && context->second->file().IsAbandoned()) contexts_.erase(context);
  event_files_.ReleaseIfAbandoned(id);
}

// Catches the last closes that no hook saw, such as a duplicate's or a mapping's.
void Nic::ReleaseAllAbandoned() {
  for (auto next = contexts_.begin(); next != contexts_.end();) ReleaseIfAbandoned(FileId((next++)->first));
  event_files_.ReleaseAllAbandoned();
}

}  // namespace wqekit::nic
