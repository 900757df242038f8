// libFuzzer target: any bytes in a send ring and a receive ring, run by the whole device.
// An input is a Header and then the ring's blocks, written for the testbed of src/fuzz/cases/testbed.ts.
#include <endian.h>
#include <sanitizer/lsan_interface.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "nic/wqekit_nic.h"
#include "verbs.h"

namespace fuzz {
namespace {

struct Header {
  uint8_t transport;
  // How many blocks before the counter's wrap, and so before the ring's end, the first WQE lies.
  uint8_t blocks_to_wrap;
  // Has the receive entries taken from the input's last bytes.
  uint8_t forges_receives;
  uint8_t unused[13];
};

constexpr uint64_t kTestbedStart = 0x7f0080000000;
constexpr size_t kTestbedBytes = 13056;
constexpr uint32_t kTestbedClient = 0x1a4, kTestbedServer = 0x1a5, kTestbedSrq = 0x2b0, kTestbedLid = 0x11;
constexpr uint32_t kFirstTestbedKey = 0x5ce0, kTestbedRegions = 9, kTestbedKeys = 15, kTestbedKeyByte = 0x40;
constexpr size_t kBlockBytes = 64;
constexpr int kReceives = 4;

struct Device {
  ibv_pd* pd;
  ibv_mr* region;
  std::vector<Pair> pairs;
};

Device& TheDevice() {
  static Device* device = [] {
    const __lsan::ScopedDisabler lives_until_exit;
    ibv_pd* pd = Must(ibv_alloc_pd(OpenCard("mlx5_soft0")), "ibv_alloc_pd");
    // On the heap, so that AddressSanitizer sees the first byte past either end.
    void* memory = nullptr;
    Must(posix_memalign(&memory, static_cast<size_t>(getpagesize()), kTestbedBytes) == 0, "posix_memalign");
    std::memset(memory, 0, kTestbedBytes);
    ibv_mr* region = ibv_reg_mr_iova(pd, memory, kTestbedBytes, kTestbedStart, kAllRights | IBV_ACCESS_MW_BIND);
    auto* made = new Device{pd, Must(region, "ibv_reg_mr_iova"), {}};
    for (int kind = 0; kind < static_cast<int>(Transport::kCount); ++kind)
      made->pairs.emplace_back(pd, Transport(kind));
    return made;
  }();
  return *device;
}

// Made for each input, so that none depends on what an earlier one's UMRs did.
struct MovableKeys {
  explicit MovableKeys(ibv_pd* pd) : window(Must(ibv_alloc_mw(pd, IBV_MW_TYPE_2), "ibv_alloc_mw")) {
    mlx5dv_mkey_init_attr attributes{pd, MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT, 16};
    for (mlx5dv_mkey*& key : indirect) key = Must(mlx5dv_create_mkey(&attributes), "mlx5dv_create_mkey");
  }
  ~MovableKeys() {
    ibv_dealloc_mw(window);
    for (mlx5dv_mkey* key : indirect) mlx5dv_destroy_mkey(key);
  }
  MovableKeys(const MovableKeys&) = delete;
  MovableKeys& operator=(const MovableKeys&) = delete;

  uint32_t At(uint32_t position) const { return position % 3 == 0 ? window->rkey : indirect[position % 3 - 1]->lkey; }

  ibv_mw* window;
  mlx5dv_mkey* indirect[2];
};

// Any word that looks like one of the testbed's numbers becomes the device's. The fuzzer could never guess those.
uint32_t Relocate(uint32_t word, const Pair& pair, const MovableKeys& keys) {
  constexpr uint32_t kLow24 = 0xffffff;
  const uint32_t key = (word >> 8) - kFirstTestbedKey;
  if (key < kTestbedKeys) {
    return (key < kTestbedRegions ? TheDevice().region->lkey : keys.At(key)) ^ (word & 0xff) ^ kTestbedKeyByte;
  }
  if (word >> 8 == kTestbedClient) return pair.sender->qp_num << 8 | (word & 0xff);
  if ((word & kLow24) == kTestbedServer) return (word & ~kLow24) | pair.receiver->qp_num;
  if (word == kTestbedSrq && pair.transport == Transport::kXrc) ibv_get_srq_num(pair.srq, &word);
  const bool has_vector = pair.transport == Transport::kUd || pair.transport == Transport::kDci;
  return has_vector && word == kTestbedLid ? pair.lid : word;
}

mlx5dv_qp RingsOf(ibv_qp* qp) {
  mlx5dv_qp rings{};
  mlx5dv_obj query{};
  query.qp = {qp, &rings};
  Must(mlx5dv_init_obj(&query, MLX5DV_OBJ_QP) == 0, "mlx5dv_init_obj");
  return rings;
}

void PostReceives(const Pair& pair, const Header& header, const std::vector<uint32_t>& words) {
  ibv_sge buffer{kTestbedStart + kTestbedBytes / 2, kTestbedBytes / 2, TheDevice().region->lkey};
  ibv_recv_wr request{0, nullptr, &buffer, 1};
  ibv_recv_wr* refused;
  for (int count = 0; count < kReceives; ++count) {
    // A shared queue keeps what earlier inputs left, and may be full.
    if (pair.srq) ibv_post_srq_recv(pair.srq, &request, &refused);
    if (!pair.srq) Must(ibv_post_recv(pair.receiver, &request, &refused) == 0, "ibv_post_recv");
  }
  if (pair.srq || !header.forges_receives) return;
  const mlx5dv_qp rings = RingsOf(pair.receiver);
  const size_t count = std::min<size_t>(words.size(), rings.rq.stride / sizeof words[0]);
  std::memcpy(rings.rq.buf, &*(words.end() - count), count * sizeof words[0]);
}

void Send(const Pair& pair, const Header& header, const std::vector<uint32_t>& words) {
  const mlx5dv_qp rings = RingsOf(pair.sender);
  const auto first = static_cast<uint16_t>(-header.blocks_to_wrap);
  rings.dbrec[MLX5_SND_DBR] = htobe32(first);
  Must(wqekit_nic_preset_queue_pair("mlx5_soft0", pair.sender->qp_num, first, 0) == 0, "preset");
  const size_t blocks = std::min<size_t>(words.size() * sizeof words[0] / kBlockBytes, rings.sq.wqe_cnt);
  for (size_t block = 0; block < blocks; ++block) {
    std::memcpy(static_cast<uint8_t*>(rings.sq.buf) + (first + block) % rings.sq.wqe_cnt * kBlockBytes,
                &words[block * kBlockBytes / sizeof words[0]], kBlockBytes);
  }
  rings.dbrec[MLX5_SND_DBR] = htobe32(static_cast<uint16_t>(first + blocks));
  const uint64_t doorbell = htobe64(uint64_t{pair.sender->qp_num} << 8 | 1);
  std::memcpy(rings.bf.reg, &doorbell, sizeof doorbell);
  wqekit_nic_step(WQEKIT_NIC_STEP_EXHAUST_RETRIES);
}

// Empties a queue without libmlx5, which would look its entries up among requests that it never posted.
void DiscardCompletions(ibv_cq* cq) {
  mlx5dv_cq ring{};
  mlx5dv_obj query{};
  query.cq = {cq, &ring};
  Must(mlx5dv_init_obj(&query, MLX5DV_OBJ_CQ) == 0, "mlx5dv_init_obj");
  ring.dbrec[0] = 0;
  Must(wqekit_nic_preset_completion_queue("mlx5_soft0", ring.cqn, 0) == 0, "preset");
}

void Run(const uint8_t* data, size_t size) {
  Header header;
  if (size < sizeof header + kBlockBytes) return;
  std::memcpy(&header, data, sizeof header);
  Device& device = TheDevice();
  const Pair& pair = device.pairs[header.transport % device.pairs.size()];
  const MovableKeys keys(device.pd);
  std::vector<uint32_t> words((size - sizeof header) / sizeof(uint32_t));
  std::memcpy(words.data(), data + sizeof header, words.size() * sizeof words[0]);
  for (uint32_t& word : words) word = htobe32(Relocate(be32toh(word), pair, keys));
  pair.Connect();
  DiscardCompletions(pair.send_cq);
  if (!pair.srq) DiscardCompletions(pair.receive_cq);
  // Polling is what frees a shared queue's entries.
  for (ibv_wc completion; pair.srq && ibv_poll_cq(pair.receive_cq, 1, &completion) > 0;) continue;
  PostReceives(pair, header, words);
  Send(pair, header, words);
}

}  // namespace
}  // namespace fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Run(data, size);
  return 0;
}
