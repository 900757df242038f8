#include "nic/watch/regions.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace wqekit::nic::watch {
namespace {

constexpr size_t kMaxVisitors = 64;
constexpr size_t kMaxUnmappedRanges = 64;

// A shared mapping that is made again, or discarded, may well have the same pages as before.
bool IsSharedMapping(uint64_t address) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
  uint64_t start;
  uint64_t end;
  char sharing;
  while (maps && std::fscanf(maps.get(), "%" SCNx64 "-%" SCNx64 " %*3c%c%*[^\n]", &start, &end, &sharing) == 3) {
    if (address >= start && address < end) return sharing == 's';
  }
  return false;
}

}  // namespace

void Regions::Update(const Key& key) {
  Region& region = regions_[&key];
  if (key.kind != Key::Kind::kRegion) return;
  region.registration = NoteRegistration();
  region.host = {reinterpret_cast<uintptr_t>(key.host), key.length};
  region.unmapped.clear();
}

Region Regions::Forget(const Key& key) {
  auto entry = regions_.extract(&key);
  return entry ? std::move(entry.mapped()) : Region();
}

void Regions::NoteVisit(const QueuePair& responder, const Request& request) {
  const auto found = regions_.find(responder.adapter.keys.FindByIndex(request.rkey));
  if (found == regions_.end()) return;
  std::vector<Visitor>& visitors = found->second.visitors;
  const auto is_known = [&](const Visitor& visitor) {
    return visitor.qpn == request.source_qpn && visitor.address.gid == request.source.gid;
  };
  if (std::any_of(visitors.rbegin(), visitors.rend(), is_known)) return;
  if (visitors.size() == kMaxVisitors) visitors.erase(visitors.begin());
  visitors.push_back({request.source, request.source_qpn, responder.number});
  const Range& host = found->second.host;
  if (host.length != 0 && NodeOf(request.source) != responder.engine.node()) NoteVisitFromAfar(host.start, host.end());
}

bool Regions::Lose(const Key& key, Region& region, const Unmapping& unmapping) {
  const Range lost{unmapping.start, unmapping.length};
  // With on-demand paging the card follows the mappings.
  if (!region.host.Overlaps(lost) || (key.access & IBV_ACCESS_ON_DEMAND)) return false;
  if (region.registration > unmapping.registrations) return false;
  if (region.unmapped.size() < kMaxUnmappedRanges) region.unmapped.push_back(lost);
  has_unmapped_ = true;
  return true;
}

bool Regions::IsStale(const KeyTable& keys, const Buffer& buffer) {
  const auto found = has_unmapped_ ? regions_.find(keys.FindByIndex(buffer.key)) : regions_.end();
  if (found == regions_.end()) return false;
  std::vector<Range>& unmapped = found->second.unmapped;
  const auto lost =
      std::find_if(unmapped.begin(), unmapped.end(), [&](const Range& range) { return range.Overlaps(buffer.host); });
  if (lost == unmapped.end()) return false;
  const bool is_stale = !IsSharedMapping(std::max(lost->start, buffer.host.start));
  // Once is enough, and reading the maps is slow.
  unmapped.erase(lost);
  return is_stale;
}

}  // namespace wqekit::nic::watch
