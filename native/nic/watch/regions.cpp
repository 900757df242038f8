#include "nic/watch/regions.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace wqekit::nic::watch {
namespace {

constexpr size_t kMaxVisitors = 64;
constexpr size_t kMaxUnmappedRanges = 64;

}  // namespace

Sharing SharingAt(uint64_t address) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
  uint64_t start;
  uint64_t end;
  char sharing;
  char rest[128];
  while (maps &&
         std::fscanf(maps.get(), "%" SCNx64 "-%" SCNx64 " %*3c%c%127[^\n]%*[^\n]", &start, &end, &sharing, rest) == 4) {
    if (address < start || address >= end) continue;
    if (sharing != 's') break;
    return std::strstr(rest, " /dev/zero") != nullptr ? Sharing::kAnonymous : Sharing::kFile;
  }
  return Sharing::kPrivate;
}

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
  // Shared memory keeps the pages that one mapping discards.
  if (unmapping.is_discard && SharingAt(std::max(lost.start, region.host.start)) != Sharing::kPrivate) return false;
  if (region.unmapped.size() < kMaxUnmappedRanges) region.unmapped.push_back(unmapping);
  has_unmapped_ = true;
  return true;
}

bool Regions::IsStale(const KeyTable& keys, const Buffer& buffer) {
  const auto found = has_unmapped_ ? regions_.find(keys.FindByIndex(buffer.key)) : regions_.end();
  if (found == regions_.end()) return false;
  std::vector<Unmapping>& unmapped = found->second.unmapped;
  const auto overlaps = [&](const Unmapping& lost) { return buffer.host.Overlaps({lost.start, lost.length}); };
  const auto lost = std::find_if(unmapped.begin(), unmapped.end(), overlaps);
  if (lost == unmapped.end()) return false;
  // A file that is mapped again may well have the same pages as before.
  const bool is_stale = SharingAt(std::max(lost->start, buffer.host.start)) != Sharing::kFile;
  // Once is enough, and reading the maps is slow.
  unmapped.erase(lost);
  return is_stale;
}

}  // namespace wqekit::nic::watch
