// Everything that the software NIC owns in this process.
#pragma once

#include <map>
#include <string>

#include "nic/core/device_thread.h"
#include "nic/kernel/card.h"

namespace wqekit::nic {

// Every method needs the device lock. Those that can fail throw CommandError.
class Nic {
 public:
  // Never destroyed, since the device thread runs until the process ends. The child of a fork gets a new one.
  static Nic& Get();

  // The value given to Configure, or else WQEKIT_NIC_<NAME> from the environment, or else nothing.
  std::string Setting(const std::string& name) const;
  void Configure(const std::string& name, const std::string& value);
  // For start-up hooks.
  void SetNode(uint32_t node);

  // The first call starts the device, and makes the cards that the settings name.
  const std::vector<std::unique_ptr<Card>>& cards();
  Card* FindCard(const std::string& name);
  void AddCard(const std::string& name);

  // Returns the program's command descriptor.
  int OpenContext(Card& card);
  // Null for a descriptor that another process opened, unless this one was forked from it.
  Context* FindContext(int descriptor, const FileId& id);
  void ReleaseIfAbandoned(const FileId& id);

  Engine engine;
  DeviceThread thread{engine};

 private:
  Nic() = default;
  void Start();
  void Apply(const std::string& name, const std::string& value);
  void ReleaseAllAbandoned();

  bool started_ = false;
  std::vector<std::unique_ptr<Card>> cards_;
  std::map<FileId, std::unique_ptr<Context>> contexts_;
  EventFiles event_files_;
};

// Runs `body` and returns 0 or an errno, since no exception may reach a caller in C.
template <typename Body>
int ErrorOf(Body body) {
  const int callers_errno = errno;
  int error = 0;
  try {
    body();
  } catch (const CommandError& failure) {
    error = failure.code;
  } catch (const std::bad_alloc&) {
    error = ENOMEM;
  }
  errno = callers_errno;
  return error;
}

template <typename Body>
int ErrorUnderLock(Body body) {
  return ErrorOf([&] {
    const DeviceLock lock;
    body();
  });
}

// These two are in extensions.cpp.
// Null when the name is not that of a software card.
std::unique_ptr<Card> MakeCard(Nic& nic, const std::string& name, uint32_t slot);
// Called once in each process, before its first card is made.
void StartExtensions(Nic& nic);

}  // namespace wqekit::nic
