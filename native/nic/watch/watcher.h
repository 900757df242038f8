// Follows what a program does over time, and reports what a card could turn into a failure although this device does
// not. docs/contributing/checker.md explains the method.
#pragma once

#include "nic/core/engine.h"

namespace wqekit::nic::watch {

// The watcher is one of the engine's observers until each Start has had its Stop. It must come before those that
// record.
void Start(Engine& engine);
void Stop(Engine& engine);

}  // namespace wqekit::nic::watch
