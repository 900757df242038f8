// libmlx5's cost for each WQE, from C. bench/support/workload.mjs does the same work from JavaScript.
#include <endian.h>

#include <vector>

#include "addon/direct/barriers.h"
#include "peer.h"

namespace {

using peer::addressOf;
using peer::Loopback;
using peer::must;

constexpr uint32_t kBatch = 64;
constexpr uint32_t kBatchesPerRound = 4;
constexpr uint32_t kRoundsPerSample = 100;
constexpr uint32_t kRound = kBatch * kBatchesPerRound;
constexpr uint32_t kLength = 64;
constexpr uint32_t kInlineLength = 32;
constexpr uint32_t kBufferBytes = 1 << 20;
constexpr uint32_t kScatters = 16;
constexpr uint32_t kLast = kBatch - 1;

struct Write {
  mlx5_wqe_ctrl_seg control;
  mlx5_wqe_raddr_seg remote;
  mlx5_wqe_data_seg data;
};

unsigned flagsAt(uint32_t position) { return position == kLast ? IBV_SEND_SIGNALED : 0; }

void postWithWr(const Loopback& loop, uint32_t offset, unsigned everyFlag) {
  ibv_qp_ex* qp = loop.extended;
  ibv_wr_start(qp);
  for (uint32_t i = 0; i < kBatch; i++, offset += kLength) {
    qp->wr_id = i;
    qp->wr_flags = flagsAt(i) | everyFlag;
    ibv_wr_rdma_write(qp, loop.target->rkey, addressOf(loop.target) + offset);
    ibv_wr_set_sge(qp, loop.source->lkey, addressOf(loop.source) + offset, kLength);
  }
  must(ibv_wr_complete(qp) == 0, "ibv_wr_complete");
}

template <uint32_t kPerDoorbell>
void postFewAtATime(const Loopback& loop, uint32_t offset) {
  ibv_qp_ex* qp = loop.extended;
  for (uint32_t i = 0; i < kBatch;) {
    ibv_wr_start(qp);
    for (const uint32_t end = i + kPerDoorbell; i < end; i++, offset += kLength) {
      qp->wr_id = i;
      qp->wr_flags = flagsAt(i);
      ibv_wr_rdma_write(qp, loop.target->rkey, addressOf(loop.target) + offset);
      ibv_wr_set_sge(qp, loop.source->lkey, addressOf(loop.source) + offset, kLength);
    }
    must(ibv_wr_complete(qp) == 0, "ibv_wr_complete");
  }
}

// The offsets of one batch, as a sender of scattered pages holds them.
struct Scatter {
  uint32_t remoteOffsets[kBatch];
  uint32_t offsets[kBatch];
};

std::vector<Scatter> makeScatters() {
  std::vector<Scatter> scatters(kScatters);
  for (uint32_t page = 0; page < kScatters * kBatch; page++) {
    scatters[page / kBatch].remoteOffsets[page % kBatch] = page * 7919 * kLength % kBufferBytes;
    scatters[page / kBatch].offsets[page % kBatch] = page * 4099 * kLength % kBufferBytes;
  }
  return scatters;
}

void postScattered(const Loopback& loop, const Scatter& scatter) {
  ibv_qp_ex* qp = loop.extended;
  ibv_wr_start(qp);
  for (uint32_t i = 0; i < kBatch; i++) {
    qp->wr_id = i;
    qp->wr_flags = flagsAt(i);
    ibv_wr_rdma_write(qp, loop.target->rkey, addressOf(loop.target) + scatter.remoteOffsets[i]);
    ibv_wr_set_sge(qp, loop.source->lkey, addressOf(loop.source) + scatter.offsets[i], kLength);
  }
  must(ibv_wr_complete(qp) == 0, "ibv_wr_complete");
}

void postWithPostSend(const Loopback& loop, uint32_t offset) {
  static ibv_send_wr requests[kBatch];
  static ibv_sge buffers[kBatch];
  for (uint32_t i = 0; i < kBatch; i++, offset += kLength) {
    buffers[i] = {addressOf(loop.source) + offset, kLength, loop.source->lkey};
    ibv_send_wr& request = requests[i];
    request.wr_id = i;
    request.next = i == kLast ? nullptr : &requests[i + 1];
    request.sg_list = &buffers[i];
    request.num_sge = 1;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.send_flags = flagsAt(i);
    request.wr.rdma = {addressOf(loop.target) + offset, loop.target->rkey};
  }
  ibv_send_wr* refused = nullptr;
  must(ibv_post_send(loop.qp, requests, &refused) == 0, "ibv_post_send");
}

void postMixed(const Loopback& loop, uint32_t offset) {
  static char payload[kInlineLength];
  ibv_qp_ex* qp = loop.extended;
  const uint32_t lkey = loop.source->lkey;
  const uint32_t rkey = loop.target->rkey;
  ibv_wr_start(qp);
  for (uint32_t i = 0; i < kBatch; i += 4, offset += 4 * kLength) {
    const uint64_t local = addressOf(loop.source) + offset;
    const uint64_t remote = addressOf(loop.target) + offset;
    qp->wr_flags = 0;
    qp->wr_id = i;
    ibv_wr_send(qp);
    ibv_wr_set_inline_data(qp, payload, kInlineLength);
    qp->wr_id = i + 1;
    const ibv_sge halves[] = {{local, kLength, lkey}, {local + kLength, kLength, lkey}};
    ibv_wr_send(qp);
    ibv_wr_set_sge_list(qp, 2, halves);
    qp->wr_id = i + 2;
    ibv_wr_rdma_read(qp, rkey, remote);
    ibv_wr_set_sge(qp, lkey, local + 2 * kLength, kLength);
    qp->wr_id = i + 3;
    qp->wr_flags = flagsAt(i + 3);
    ibv_wr_atomic_fetch_add(qp, rkey, remote + kLength, 1);
    ibv_wr_set_sge(qp, lkey, local + 3 * kLength, sizeof(uint64_t));
  }
  must(ibv_wr_complete(qp) == 0, "ibv_wr_complete");
}

// Holds what a WQE needs in locals, as hand-tuned code would, so that stores to the ring force no reloads.
struct WriteBuilder {
  explicit WriteBuilder(const Loopback& loop)
      : source(addressOf(loop.source)),
        target(addressOf(loop.target)),
        lkey(loop.source->lkey),
        rkey(loop.target->rkey),
        qpn(loop.qp->qp_num) {}

  void build(Write& wqe, uint16_t index, uint32_t offset, bool isSignaled) const {
    const uint8_t flags = isSignaled ? MLX5_WQE_CTRL_CQ_UPDATE : 0;
    mlx5dv_set_ctrl_seg(&wqe.control, index, MLX5_OPCODE_RDMA_WRITE, 0, qpn, flags, sizeof wqe / 16, 0, 0);
    wqe.remote = {htobe64(target + offset), htobe32(rkey), 0};
    mlx5dv_set_data_seg(&wqe.data, kLength, lkey, source + offset);
  }

  const uint64_t source, target;
  const uint32_t lkey, rkey, qpn;
};

void postRaw(const Loopback& loop, uint32_t offset) {
  static Write wqes[kBatch];
  const WriteBuilder builder(loop);
  for (uint32_t i = 0; i < kBatch; i++, offset += kLength) builder.build(wqes[i], 0, offset, i == kLast);
  ibv_wr_start(loop.extended);
  for (uint32_t i = 0; i < kBatch; i++) {
    loop.extended->wr_id = i;
    mlx5dv_wr_raw_wqe(loop.mlx5, &wqes[i]);
  }
  must(ibv_wr_complete(loop.extended) == 0, "ibv_wr_complete");
}

// Stores straight into the ring, with no checks and no request ids, then rings the doorbell.
class UncheckedRing {
 public:
  explicit UncheckedRing(const Loopback& loop) : loop_(loop) {
    mlx5dv_obj query{};
    query.qp = {loop.qp, &rings_};
    must(mlx5dv_init_obj(&query, MLX5DV_OBJ_QP) == 0, "mlx5dv_init_obj");
  }

  void post(uint32_t offset) {
    const WriteBuilder builder(loop_);
    auto* const ring = static_cast<uint8_t*>(rings_.sq.buf);
    const uint32_t mask = rings_.sq.wqe_cnt - 1;
    uint16_t producer = producer_;
    Write* wqe = nullptr;
    for (uint32_t i = 0; i < kBatch; i++, producer++, offset += kLength) {
      wqe = reinterpret_cast<Write*>(ring + (producer & mask) * MLX5_SEND_WQE_BB);
      builder.build(*wqe, producer, offset, i == kLast);
    }
    producer_ = producer;

    uint64_t control;
    std::memcpy(&control, wqe, sizeof control);
    wqekit::addon::orderMemoryStores();
    rings_.dbrec[MLX5_SND_DBR] = htobe32(producer);
    wqekit::addon::orderRegisterStores();
    *reinterpret_cast<volatile uint64_t*>(static_cast<uint8_t*>(rings_.bf.reg) + half_) = control;
    wqekit::addon::orderRegisterStores();
    half_ ^= rings_.bf.size;
  }

 private:
  const Loopback& loop_;
  mlx5dv_qp rings_{};
  uint16_t producer_ = 0;
  uint32_t half_ = 0;
};

// Takes up to a batch of completions, looking at the status and the id of each. Returns how many.
uint32_t pollBatch(ibv_cq_ex* cq, uint64_t& idSum) {
  ibv_poll_cq_attr attributes{};
  if (ibv_start_poll(cq, &attributes) != 0) return 0;
  uint32_t count = 0;
  do {
    must(cq->status == IBV_WC_SUCCESS, "a request");
    idSum += cq->wr_id;
  } while (++count < kBatch && ibv_next_poll(cq) == 0);
  ibv_end_poll(cq);
  return count;
}

void completeUnexecuted() { must(wqekit_nic_step(WQEKIT_NIC_STEP_DISCARD) == kRound, "running every WQE"); }

uint32_t offsetOfBatch(uint32_t batch) { return batch * kBatch * kLength % kBufferBytes; }

template <typename Post>
double timePosting(const Loopback& loop, Post post) {
  uint64_t elapsed = 0;
  uint64_t idSum = 0;
  for (uint32_t round = 0, batch = 0; round < kRoundsPerSample; round++) {
    const uint64_t start = peer::now();
    for (uint32_t i = 0; i < kBatchesPerRound; i++) post(offsetOfBatch(batch++));
    elapsed += peer::now() - start;
    completeUnexecuted();
    must(pollBatch(loop.cq, idSum) == kBatchesPerRound, "polling");
  }
  return static_cast<double>(elapsed) / (kRound * kRoundsPerSample);
}

// Each batch goes to the next of `count` queue pairs.
class ManyQueuePairs {
 public:
  ManyQueuePairs(ibv_context* context, uint32_t count) : context_(context), count_(count) {}

  double time() {
    while (loops_.size() < count_) loops_.emplace_back(context_, ibv_qp_cap{kBatch, 1, 1, 1, 0}, kBufferBytes);
    uint64_t elapsed = 0;
    uint64_t idSum = 0;
    for (uint32_t round = 0; round < kRoundsPerSample; round++, turn_ += kBatchesPerRound) {
      const uint64_t start = peer::now();
      for (uint32_t i = 0; i < kBatchesPerRound; i++) postWithWr(loopAt(i), offsetOfBatch(turn_ + i), 0);
      elapsed += peer::now() - start;
      completeUnexecuted();
      for (uint32_t i = 0; i < kBatchesPerRound; i++) must(pollBatch(loopAt(i).cq, idSum) == 1, "polling");
    }
    return static_cast<double>(elapsed) / (kRound * kRoundsPerSample);
  }

 private:
  const Loopback& loopAt(uint32_t batch) const { return loops_[(turn_ + batch) % count_]; }

  ibv_context* const context_;
  const uint32_t count_;
  std::vector<Loopback> loops_;
  uint32_t turn_ = 0;
};

double timePolling(const Loopback& loop) {
  uint64_t elapsed = 0;
  for (uint32_t round = 0; round < kRoundsPerSample; round++) {
    for (uint32_t i = 0; i < kBatchesPerRound; i++) postWithWr(loop, offsetOfBatch(i), IBV_SEND_SIGNALED);
    completeUnexecuted();
    uint64_t idSum = 0;
    const uint64_t start = peer::now();
    for (uint32_t i = 0; i < kBatchesPerRound; i++) pollBatch(loop.cq, idSum);
    elapsed += peer::now() - start;
    must(idSum == kBatchesPerRound * (kBatch * kLast / 2), "polling every id");
  }
  return static_cast<double>(elapsed) / (kRound * kRoundsPerSample);
}

}  // namespace

int main() {
  // libmlx5 then takes no locks, which is its fastest.
  setenv("MLX5_SINGLE_THREADED", "1", true);
  ibv_context* context = peer::openSteppedDevice();
  const ibv_qp_cap oneSge{kRound, 1, 1, 1, 0};
  const Loopback loop(context, oneSge, kBufferBytes);
  const Loopback mixed(context, {kRound, 1, 2, 1, kInlineLength}, kBufferBytes);
  const Loopback unchecked(context, oneSge, kBufferBytes);
  UncheckedRing ring(unchecked);
  ManyQueuePairs few(context, 10);
  ManyQueuePairs many(context, 1000);
  const std::vector<Scatter> scatters = makeScatters();
  const auto scattered = [&](uint32_t offset) {
    postScattered(loop, scatters[offset / (kBatch * kLength) % kScatters]);
  };
  return peer::serve({
      {"scattered", [&] { return timePosting(loop, scattered); }},
      {"wr-8", [&] { return timePosting(loop, [&](uint32_t offset) { postFewAtATime<8>(loop, offset); }); }},
      {"wr-1", [&] { return timePosting(loop, [&](uint32_t offset) { postFewAtATime<1>(loop, offset); }); }},
      {"10 queue pairs", [&] { return few.time(); }},
      {"1000 queue pairs", [&] { return many.time(); }},
      {"wr", [&] { return timePosting(loop, [&](uint32_t offset) { postWithWr(loop, offset, 0); }); }},
      {"post-send", [&] { return timePosting(loop, [&](uint32_t offset) { postWithPostSend(loop, offset); }); }},
      {"raw", [&] { return timePosting(loop, [&](uint32_t offset) { postRaw(loop, offset); }); }},
      {"mixed", [&] { return timePosting(mixed, [&](uint32_t offset) { postMixed(mixed, offset); }); }},
      {"stores", [&] { return timePosting(unchecked, [&](uint32_t offset) { ring.post(offset); }); }},
      {"poll", [&] { return timePolling(loop); }},
  });
}
