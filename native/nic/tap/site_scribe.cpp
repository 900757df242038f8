#include "nic/tap/site_scribe.h"

#include <cstdio>

#include "nic/core/report.h"
#include "nic/core/sites.h"

namespace wqekit::nic::tap {
namespace {

// A path may be longer than a record. This much of one fits even when every byte takes three.
constexpr size_t kPathPieceBytes = 256;

// A path is any bytes, and a record's text is printable ASCII.
std::string PercentEncoded(const std::string& bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '%';
    char code[sizeof "%ff"];
    std::snprintf(code, sizeof code, is_plain ? "%c" : "%%%02x", byte);
    text += code;
  }
  return text;
}

}  // namespace

void SiteScribe::OnSite(const Site& site) {
  std::string frames;
  for (const auto& [module, offset] : site.frames) {
    frames += (frames.empty() ? "[" : ",[") + std::to_string(NumberOf(module)) + ',' + std::to_string(offset) + ']';
  }
  JsonObject event;
  event.Text("kind", "site").Number("site", site.number).Raw("frames", '[' + frames + ']');
  recorder_.WriteEvent(event.Number("thread", site.thread).Text("threadName", site.thread_name).End());
}

size_t SiteScribe::NumberOf(const std::string& module) {
  const auto [entry, is_new] = modules_.emplace(module, modules_.size());
  for (size_t start = 0; is_new && start < module.size(); start += kPathPieceBytes) {
    const std::string piece = '"' + PercentEncoded(module.substr(start, kPathPieceBytes)) + '"';
    recorder_.WriteEvent(JsonObject().Text("kind", "module").Number("module", entry->second).Raw("path", piece).End());
  }
  return entry->second;
}

}  // namespace wqekit::nic::tap
