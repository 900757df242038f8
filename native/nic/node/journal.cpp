// For src/run/in-process.ts.
#include "nic/tap/journal.h"

#include "napi/exports.h"

namespace wqekit::nic {
namespace {

using napi::Call;
using napi::Value;

Value Open(const Call& call) { return call.number(tap::OpenJournal()); }

Value Settle(const Call&) {
  tap::SettleJournal();
  return {};
}

Value Read(const Call& call) {
  const auto [buffer, room] = call[1].bytes();
  return call.number(static_cast<double>(tap::ReadJournal(call[0].u32(), buffer, room)));
}

Value Close(const Call& call) {
  tap::CloseJournal(call[0].u32());
  return {};
}

const napi::Exports<> exported{
    {"openJournal", Open}, {"settleJournal", Settle}, {"readJournal", Read}, {"closeJournal", Close}};

}  // namespace
}  // namespace wqekit::nic
