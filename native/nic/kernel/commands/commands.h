// The handlers of the commands that all cards share.
#pragma once

#include "nic/kernel/card.h"

namespace wqekit::nic {

// Runs one ioctl and returns 0 or an errno. A command that fails leaves no new object behind.
int RunCommand(Context& context, void* user_header);

// device.cpp
void GetContext(Context& context, Command& command);
[[noreturn]] void RefuseForeignImport();
void QueryContext(Context& context, Command& command);
void QueryDevice(Context& context, Command& command);
void QueryPort(Context& context, Command& command);
void QueryGidEntry(Context& context, Command& command);
void QueryGidTable(Context& context, Command& command);
void AllocateAsyncFile(Context& context, Command& command);
void CreateCompletionChannel(Context& context, Command& command);
void CreateAh(Context& context, Command& command);
EventTarget AsyncTarget(const Context& context, const Command& command, uint16_t file_id, uint64_t cookie);

// memory.cpp
void AllocatePd(Context& context, Command& command);
void AllocateMw(Context& context, Command& command);
std::shared_ptr<Key> GetKey(const Context& context, uint64_t handle, Key::Kind kind);
void DestroyKey(Context& context, uint64_t handle, Key::Kind kind);

// regions.cpp
void RegisterMr(Context& context, Command& command);
void RegisterDmMr(Context& context, Command& command);
void ReregisterMr(Context& context, Command& command);
void QueryMr(Context& context, Command& command);
void AdviseMr(Context& context, Command& command);

// queues.cpp
void CreateCq(Context& context, Command& command);
void ResizeCq(Context& context, Command& command);
void DestroyCq(Context& context, Command& command);
void CreateSrq(Context& context, Command& command);
void ModifySrq(Context& context, Command& command);
void QuerySrq(Context& context, Command& command);
void DestroySrq(Context& context, Command& command);
void OpenXrcDomain(Context& context, Command& command);

// queue_pair.cpp
void CreateQp(Context& context, Command& command);
void OpenQp(Context& context, Command& command);
void ModifyQp(Context& context, Command& command);
void QueryQp(Context& context, Command& command);
void DestroyQp(Context& context, Command& command);

// flow.cpp
void CreateFlow(Context& context, Command& command);

}  // namespace wqekit::nic
