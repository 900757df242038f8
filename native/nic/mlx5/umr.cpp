#include <vector>

#include "nic/mlx5/local_operations.h"
#include "nic/mlx5/wqe.h"

namespace wqekit::nic::mlx5 {
namespace {

// Bits that Linux names and mlx5dv.h does not, or names the other way round.
constexpr uint8_t kFailIfFree = 1 << 6;
constexpr uint8_t kFailUnlessFree = MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE;
constexpr uint64_t kMaskPd = 1 << 7;
constexpr uint64_t kMaskRemoteInvalidate = 1 << 8;
constexpr uint64_t kMaskLocalRead = 1 << 17;
constexpr uint32_t kContextRemoteInvalidate = 1 << 24;
constexpr uint32_t kContextBsfEnable = 1 << 30;

constexpr uint32_t kRepeatMark = 0x400;
constexpr uint32_t kEntriesPerBlock = kBlockBytes / kOctoword;
constexpr uint64_t kListAlignment = 2048;

struct Right {
  uint64_t mask;
  uint8_t context_flag;
  uint32_t access;
};

constexpr Right kRights[] = {
    {kMaskLocalRead, MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_LOCAL_READ, kAccessLocalRead},
    {MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_LOCAL_WRITE, MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_LOCAL_WRITE,
     IBV_ACCESS_LOCAL_WRITE},
    {MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_READ, MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_READ,
     IBV_ACCESS_REMOTE_READ},
    {MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_REMOTE_WRITE, MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE,
     IBV_ACCESS_REMOTE_WRITE},
    {MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_ATOMIC, MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_ATOMIC, IBV_ACCESS_REMOTE_ATOMIC},
};

Status NotModelled(const nic::QueuePair& qp) {
  qp.engine.ReportFault(qp, Fault::kNotModelled);
  return IBV_WC_LOC_QP_OP_ERR;
}

bool ParseLayout(WqeReader list, KeyLayout& layout) {
  const auto add = [&layout](const KeyEntry& entry) {
    if (entry.length != 0) layout.entries.push_back(entry);
    layout.cycle_bytes += entry.length;
  };
  mlx5_wqe_umr_repeat_block_seg repeat;
  if (!list.Peek(repeat) || be32toh(repeat.op) != kRepeatMark) {
    layout.cycles = 1;
    for (mlx5_wqe_umr_klm_seg entry; list.Take(entry);) {
      add({be32toh(entry.mkey), be32toh(entry.byte_count), be64toh(entry.address), 0});
    }
    return true;
  }
  list.Skip(sizeof repeat);
  layout.cycles = be32toh(repeat.repeat_count);
  for (uint32_t count = 0; count < be16toh(repeat.num_ent); ++count) {
    mlx5_wqe_umr_repeat_ent_seg entry;
    if (!list.Take(entry)) return false;
    add({be32toh(entry.memkey), be16toh(entry.byte_count), be64toh(entry.va), be16toh(entry.stride)});
  }
  return true;
}

// The list follows the key's context, or lies in memory that a pointer there names.
Status FetchList(const nic::QueuePair& qp, WqeReader& reader, bool is_inline, std::vector<uint8_t>& list) {
  if (is_inline) {
    if (list.size() > reader.remaining()) return IBV_WC_LOC_QP_OP_ERR;
    std::memcpy(list.data(), reader.position(), list.size());
    return IBV_WC_SUCCESS;
  }
  mlx5_wqe_data_seg pointer;
  if (!reader.Take(pointer) || be64toh(pointer.addr) % kListAlignment != 0) return IBV_WC_LOC_QP_OP_ERR;
  Spans source;
  const Span target{list.data(), list.size()};
  const MemoryRange range{be32toh(pointer.lkey), be64toh(pointer.addr), list.size()};
  const bool fetched = qp.adapter.keys.Resolve(qp.AccessorFor(kAccessLocalRead), range, source) &&
                       Copy(Payload(target), Payload(source)) == CopyResult::kDone;
  return fetched ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

bool MayChange(const nic::QueuePair& qp, const Key& key, uint8_t flags) {
  if (key.kind == Key::Kind::kRegion || key.pd != qp.setup.pd) return false;
  if (flags & (key.is_free ? kFailIfFree : kFailUnlessFree)) return false;
  return !(flags & MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN) || key.bound_qpn == kAnyQueuePair || key.bound_qpn == qp.number;
}

void ApplyContext(const mlx5_wqe_mkey_context_seg& context, uint64_t mask, Key& key) {
  if (mask & MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE) key.is_free = context.free & MLX5_WQE_MKEY_CONTEXT_FREE;
  if (mask & MLX5_WQE_UMR_CTRL_MKEY_MASK_LEN) key.length = be64toh(context.len);
  if (mask & MLX5_WQE_UMR_CTRL_MKEY_MASK_START_ADDR) key.start = be64toh(context.start_addr);
  if (mask & MLX5_WQE_UMR_CTRL_MKEY_MASK_MKEY) key.SetTag(be32toh(context.qpn_mkey));
  if (mask & MLX5_WQE_UMR_CTRL_MKEY_MASK_QPN) key.bound_qpn = be32toh(context.qpn_mkey) >> kKeyIndexShift;
  if (mask & kMaskRemoteInvalidate) key.allows_remote_invalidate = be32toh(context.flags_pd) & kContextRemoteInvalidate;
  for (const Right& right : kRights) {
    if (!(mask & right.mask)) continue;
    key.access = context.access_flags & right.context_flag ? key.access | right.access : key.access & ~right.access;
  }
}

}  // namespace

Status RunUmr(const nic::QueuePair& qp, Work& work) {
  WqeReader reader(work);
  const Control control = TakeControl(reader);
  mlx5_wqe_umr_ctrl_seg umr;
  mlx5_wqe_mkey_context_seg context;
  if (!reader.Take(umr) || !reader.Take(context)) return IBV_WC_LOC_QP_OP_ERR;
  const uint64_t mask = be64toh(umr.mkey_mask);
  const uint32_t octowords = be16toh(umr.klm_octowords);
  if (octowords % kEntriesPerBlock != 0) return IBV_WC_LOC_QP_OP_ERR;

  std::vector<uint8_t> list(size_t{octowords} * kOctoword);
  KeyLayout layout;
  if (octowords != 0) {
    const Status fetched = FetchList(qp, reader, umr.flags & MLX5_WQE_UMR_CTRL_FLAG_INLINE, list);
    if (fetched != IBV_WC_SUCCESS) return fetched;
    if (!ParseLayout({list.data(), list.size()}, layout)) return IBV_WC_LOC_QP_OP_ERR;
  }
  // That field is an offset into the key's list, or the size of its signature settings.
  const bool signs = (mask & MLX5_WQE_UMR_CTRL_MKEY_MASK_BSF_ENABLE) && (be32toh(context.flags_pd) & kContextBsfEnable);
  if (umr.translation_offset != 0 || signs) return NotModelled(qp);

  // The tag is not compared: an invalidation clears it, and libmlx5 then binds again with the old one.
  Key* key = qp.adapter.keys.FindByIndex(control.immediate);
  if (key == nullptr || !MayChange(qp, *key, umr.flags) || octowords > key->max_entries) return IBV_WC_MW_BIND_ERR;
  if ((mask & kMaskPd) && (be32toh(context.flags_pd) & kNumberMask) != key->pd->number) return IBV_WC_MW_BIND_ERR;
  ApplyContext(context, mask, *key);
  if (octowords != 0) key->layout = std::move(layout);
  key->Publish();
  return IBV_WC_SUCCESS;
}

}  // namespace wqekit::nic::mlx5
