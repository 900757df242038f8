#include "nic/mlx5/queue_pair.h"

#include <algorithm>

#include "nic/core/hot.h"
#include "nic/core/report.h"
#include "nic/mlx5/leniency.h"
#include "nic/mlx5/local_operations.h"

namespace wqekit::nic::mlx5 {
namespace {

// The two bits of `ce`.
constexpr uint8_t kCompletionMask = 3 << 2;
constexpr uint8_t kCompletionOnFirstError = 1 << 2;

uint32_t BlocksOf(uint32_t octowords) { return std::max(1u, (octowords * kOctoword + kBlockBytes - 1) / kBlockBytes); }

Control ControlAt(const uint8_t* wqe) {
  mlx5_wqe_ctrl_seg segment;
  std::memcpy(&segment, wqe, sizeof segment);
  return ControlOf(segment);
}

}  // namespace

QueuePair::QueuePair(Adapter& owner, Setup requested, Rings rings)
    : nic::QueuePair(owner, std::move(requested)), rings_(std::move(rings)) {
  if (rings_.page) rings_.page->Attach(*this, rings_.record + MLX5_SND_DBR);
}

QueuePair::~QueuePair() {
  // A program that gives up on a stalled queue may not wait for two audits.
  if (rings_.page && !engine.observers.empty()) {
    rings_.page->Poll();
    Audit();
    Audit();
  }
  engine.observers.Tell(&Observer::OnClosing, *this);
  if (rings_.page) rings_.page->Detach(*this);
}

bool QueuePair::ReadSendRecord(uint16_t& counter) const {
  uint32_t word;
  if (!rings_.page || !ReadRecord(rings_.record + MLX5_SND_DBR, word)) return false;
  counter = static_cast<uint16_t>(word);
  return true;
}

bool QueuePair::OnDoorbell(uint16_t counter) {
  // The library clears the record only after the reset has returned.
  if (state() == IBV_QPS_RESET) return false;
  if (counter == announced_) return true;
  engine.observers.Tell(&Observer::OnRung, *this, std::exchange(announced_, counter), counter);
  if (rung_early_ && static_cast<uint16_t>(*rung_early_ - 1 - counter) >= rings_.send_block_count) rung_early_.reset();
  if (static_cast<uint16_t>(announced_ - fetched_) > rings_.send_block_count) {
    engine.ReportFault(*this, Fault::kSendRingOverrun, counter);
  }
  engine.OnDoorbell(*this);
  return true;
}

void QueuePair::OnStateChange() {
  if (state() == IBV_QPS_RESET) {
    announced_ = fetched_ = rings_.receive.consumed = 0;
    rung_early_.reset();
    if (streams) streams->RecoverAll();
    if (!rings_.page) return;
    // A doorbell still on the page is from before the reset.
    is_resetting_ = true;
    rings_.page->Poll();
    is_resetting_ = false;
    rings_.page->Resynchronize(*this);
  } else if (state() == IBV_QPS_ERR) {
    ReadSendRecord(announced_);
  }
}

// Returns how many blocks the WQE claims. It goes on from the ring's last block to its first.
uint32_t QueuePair::CopyWqe(uint16_t counter, Work& work, uint32_t available_blocks, bool header_only) const {
  const auto copy_block = [&](uint32_t block) {
    const size_t slot = (counter + block) & (rings_.send_block_count - 1);
    std::memcpy(work.wqe + block * kBlockBytes, rings_.send_blocks + slot * kBlockBytes, kBlockBytes);
  };
  uint32_t blocks = 1;
  const bool copied = Guarded([&] {
    copy_block(0);
    blocks = BlocksOf(ControlAt(work.wqe).octowords);
    for (uint32_t block = 1; !header_only && block < std::min(blocks, available_blocks); ++block) copy_block(block);
  });
  if (copied) return blocks;
  std::memset(work.wqe, 0, kBlockBytes);
  return 1;
}

// libmlx5 sums a WQE that wraps straight past the ring's end, and nobody knows what a card makes of that.
bool QueuePair::HasBadSignature(const Work& work) const {
  const uint32_t first_slot = work.tag & (rings_.send_block_count - 1);
  if (first_slot * kBlockBytes + work.wqe_bytes > rings_.send_block_count * kBlockBytes) return false;
  uint8_t sum = 0;
  for (uint32_t offset = 0; offset < work.wqe_bytes; ++offset) sum ^= work.wqe[offset];
  return sum != UINT8_MAX;
}

uint32_t QueuePair::ReadWqe(uint16_t counter, uint32_t available, Work& work, bool header_only) const {
  const uint32_t blocks = CopyWqe(counter, work, available, header_only);
  const Control control = ControlAt(work.wqe);
  work.tag = counter;
  work.opcode = control.opcode;
  work.signaled = control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE;
  work.reports_flush = (control.fm_ce_se & kCompletionMask) != kCompletionOnFirstError;
  if (header_only) return std::min(blocks, available);

  work.wqe_bytes = std::min(control.octowords * kOctoword, available * kBlockBytes);
  work.completion_data_limit = rings_.send_completion_data_limit;
  if (blocks > available || (rings_.has_signatures && HasBadSignature(work))) {
    work.status = IBV_WC_LOC_QP_OP_ERR;
    return std::min(blocks, available);
  }
  // A WAIT needs no cd_master: DOCA GPUNetIO means to set that bit, but stores it with a 64-bit macro that misses it.
  const Parsed parsed = ParseWqe({service(), port->address.network, number, attributes.qkey, rings_.is_devx}, work);
  work.status = parsed.status;
  work.is_modelled = parsed.modelled;
  const bool is_too_long = log_max_message_bytes != 0 && work.segments.bytes() > uint64_t{1} << log_max_message_bytes;
  if (is_too_long && work.status == IBV_WC_SUCCESS) work.status = IBV_WC_LOC_LEN_ERR;
  if (streams) work.stream = control.stream;
  return blocks;
}

WQEKIT_HOT bool QueuePair::FetchSend(Work& work, bool header_only) {
  const uint32_t available = static_cast<uint16_t>(announced_ - fetched_);
  if (available == 0) return false;
  const uint32_t blocks = ReadWqe(fetched_, available, work, header_only);
  // A WAIT stays in the ring, and so does everything behind it.
  const bool is_wait = !header_only && work.opcode == kOpcodeWait && work.status == IBV_WC_SUCCESS;
  if (is_wait && MustWait(*this, work)) return false;
  fetched_ = static_cast<uint16_t>(fetched_ + blocks);
  if (!header_only && work.status == IBV_WC_SUCCESS && !engine.observers.empty()) ReportLeniencies(*this, work);
  if (!work.is_modelled) engine.ReportFault(*this, Fault::kNotModelled);
  return true;
}

bool QueuePair::FetchReceive(ReceiveWork& work) {
  ReceiveRing& ring = rings_.receive;
  const uint16_t waiting = ring.Waiting();
  if (waiting == 0) return false;
  if (waiting > ring.count) engine.ReportFault(*this, Fault::kReceiveRingOverrun);
  work.tag = ring.consumed++;
  ring.Read(work.tag, rings_.has_signatures ? kOctoword : 0, work);
  return true;
}

// The frame is delivered either way, so setting the flag only keeps the report to one.
void QueuePair::OnOwnFrame(bool is_multicast) {
  if (std::exchange(is_multicast ? takes_own_multicast : takes_own_unicast, true)) return;
  const std::string flag = "MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_";
  Report("own-frame").On(*this).Text("flag", flag + (is_multicast ? "MC" : "UC")).Send();
}

Status QueuePair::RunLocal(Work& work) {
  switch (work.opcode) {
    case MLX5_OPCODE_UMR:
      return RunUmr(*this, work);
    case MLX5_OPCODE_MMO:
      return RunMemcpy(*this, work);
    case kOpcodeDump:
      return RunDump(*this, work);
    case MLX5_OPCODE_SEND:
    case MLX5_OPCODE_TSO:
      return RunEthernetSend(*this, work);
    default:
      return IBV_WC_SUCCESS;
  }
}

bool QueuePair::IsCancelled(const Work& work) const {
  return streams && streams->HasFailed(ControlAt(work.wqe).stream);
}

bool QueuePair::Survives(const Work& work) {
  return streams && streams->Survives(ControlAt(work.wqe).stream, work.status);
}

// A record is always written a moment before its doorbell, so it must be seen alone twice.
void QueuePair::Audit() {
  uint16_t counter;
  if (state() != IBV_QPS_RTS || !ReadSendRecord(counter) || (counter == announced_ && !rung_early_)) {
    unannounced_.reset();
    reported_unannounced_ = false;
    return;
  }
  if (std::exchange(unannounced_, counter) != counter || std::exchange(reported_unannounced_, true)) return;
  if (rung_elsewhere_) return;
  if (!rung_early_) return engine.ReportFault(*this, Fault::kRecordWithoutDoorbell, counter);
  if (counter == announced_) return engine.ReportFault(*this, Fault::kDoorbellWithoutRecord, *rung_early_);
  Report("doorbell-before-record").On(*this).Site(early_site_).Number("counter", counter).Send();
}

void QueuePair::AuditOtherPage(const DoorbellPage& page) {
  if (!rings_.page || std::exchange(rung_elsewhere_, true)) return;
  Report report("doorbell-on-other-page");
  report.On(*this).Site(post_site).Number("page", page.number()).Number("ownPage", rings_.page->number()).Send();
}

void QueuePair::AuditDoorbell(const Control& control) {
  if (state() < IBV_QPS_RTS && !is_resetting_) {
    return Report("post-not-ready").On(*this).Site(post_site).Number("state", state()).Send();
  }
  uint16_t counter;
  if (state() != IBV_QPS_RTS || !ReadSendRecord(counter)) return;
  // An early doorbell is no mistake yet: DOCA GPUNetIO rings, then writes the record, and then rings again.
  const auto is_early = [&](uint16_t block) {
    return static_cast<uint16_t>(block - counter) < rings_.send_block_count;
  };
  early_site_ = post_site;
  if (control.octowords == 0) {
    // GPU libraries ring with the next index and no size.
    if (rings_.is_devx && is_early(control.index - 1)) rung_early_ = control.index;
  } else if (counter == announced_ && is_early(control.index)) {
    rung_early_ = static_cast<uint16_t>(control.index + BlocksOf(control.octowords));
  }
}

bool QueuePair::PresetCounters(uint32_t send, uint32_t receive) {
  if (!requester.idle() || state() == IBV_QPS_RESET) return false;
  announced_ = fetched_ = static_cast<uint16_t>(send);
  rings_.receive.consumed = static_cast<uint16_t>(receive);
  if (rings_.page) rings_.page->Resynchronize(*this);
  return true;
}

}  // namespace wqekit::nic::mlx5
