// Indirect keys: the empty ones that libmlx5 makes for a UMR to fill, and the ready lists that UCX makes.
#include "nic/mlx5/firmware/commands.h"

namespace wqekit::nic::mlx5::firmware {
namespace {

// In a KLM list each entry has its own length. In a KSM list all have the same.
enum AccessMode { kKlm = 2, kKsm = 3 };

KeyLayout GetLayout(const Call& call, uint32_t room) {
  const bool is_ksm = call.Get(mkc::access_mode_1_0) == kKsm;
  const uint32_t count = call.GetWithin(create_mkey::translations_octword_actual_size, 0, room);
  KeyLayout layout;
  layout.cycles = 1;
  for (uint32_t index = 0; index < count; ++index) {
    const auto get = [&](Field field) {
      return call.GetWide({field.name, field.offset + index * klm::kBits, field.width});
    };
    const auto length = static_cast<uint32_t>(is_ksm ? 1u << call.Get(mkc::log_entity_size) : get(klm::byte_count));
    if (length != 0) layout.entries.push_back({static_cast<uint32_t>(get(klm::mkey)), length, get(klm::address), 0});
    layout.cycle_bytes += length;
  }
  return layout;
}

}  // namespace

Created CreateKey(Call& call) {
  call.NotModelledIfSet({mkc::access_mode_4_2, mkc::bsf_en, mkc::length64, create_mkey::input_mkey_index});
  const uint32_t mode = call.Get(mkc::access_mode_1_0);
  const bool is_free = call.Get(mkc::free);
  // A UMR's list is always read as KLMs here.
  if (mode != kKlm && (mode != kKsm || is_free)) call.NotModelled(mkc::access_mode_1_0);
  const uint32_t room = call.GetWithin(mkc::translations_octword_size, 0, kMaxKeyEntries);
  KeyLayout layout = is_free ? KeyLayout{} : GetLayout(call, room);

  const auto key =
      std::make_shared<Made<Key>>(call.card, Key::Kind::kIndirect, call.GetObject(mkc::pd, call.card.domains, "PD"));
  key->SetTag(call.Get(mkc::mkey_7_0));
  key->is_free = is_free;
  key->max_entries = room;
  key->allows_remote_invalidate = call.Get(mkc::en_rinval);
  key->access = GetRights(call, mkc::rr, mkc::rw, mkc::a) | call.Get(mkc::lw) * IBV_ACCESS_LOCAL_WRITE |
                call.Get(mkc::lr) * kAccessLocalRead;
  if (call.Get(mkc::relaxed_ordering_write)) key->access |= IBV_ACCESS_RELAXED_ORDERING;
  key->start = call.GetWide(mkc::start_addr);
  key->length = call.GetWide(mkc::len);
  key->layout = std::move(layout);
  key->Publish();
  return {key, key->value >> kKeyIndexShift};
}

}  // namespace wqekit::nic::mlx5::firmware
