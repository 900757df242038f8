// What works here and not on a card under Linux. Each scenario leans on the software NIC, unless RIGHT is set in the
// environment: then it does the same job in a way that a card accepts. lenient.test.ts has the sources.
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "../../../nic/programs/harness.h"

namespace {

const bool kRight = std::getenv("RIGHT") != nullptr;

void DropCapabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
  CHECK_EQ(syscall(SYS_capset, &header, none), 0);
}

Options Of(ibv_qp_type type, uint8_t port = kInfiniBandPort) {
  Options options;
  options.type = type;
  options.port = port;
  return options;
}

// Checks that the bytes land at the start of the server's memory.
void Write(Pair& pair, uint64_t address, uint32_t rkey) {
  ++pair.client.bytes[0];
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, address, rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(pair.server.bytes[0], pair.client.bytes[0]);
}

// Sends a datagram on RoCE, with an address handle's vector that `spoil` has changed.
template <typename Spoil>
void SendWithVector(Spoil spoil) {
  Pair pair(Of(IBV_QPT_UD, kEthernetPort));
  ibv_ah_attr path = PathTo(pair.context, kEthernetPort, true);
  ibv_ah* handle = ibv_create_ah(pair.client.pd, &path);
  mlx5dv_ah exposed{};
  mlx5dv_obj object{};
  object.ah = {handle, &exposed};
  CHECK_EQ(mlx5dv_init_obj(&object, MLX5DV_OBJ_AH), 0);
  mlx5_wqe_av vector = *exposed.av;
  vector.key.qkey.qkey = htobe32(kQkey);
  vector.dqp_dct = htobe32(MLX5_EXTENDED_UD_AV | pair.server.qp->qp_num);
  if (!kRight) spoil(vector);
  std::vector<uint32_t> words(sizeof vector / sizeof(uint32_t));
  std::memcpy(words.data(), &vector, sizeof vector);
  for (uint32_t& word : words) word = be32toh(word);
  pair.server.Receive({pair.server.Range(0, 64)});
  pair.client.PostRaw(MLX5_OPCODE_SEND, 0, words);
  CHECK_EQ(Next(pair.server.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(Next(pair.client.cq).status | ibv_destroy_ah(handle), 0);
}

void SendOwnFrame(uint8_t first_byte_of_mac, uint32_t flag) {
  Options options = Of(IBV_QPT_RAW_PACKET, kEthernetPort);
  constexpr uint32_t kBoth = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC | MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC;
  options.vendor_flags = kRight ? flag : kBoth & ~flag;
  Pair pair(options);
  ibv_flow_attr everything{0, IBV_FLOW_ATTR_ALL_DEFAULT, sizeof everything, 0, 0, kEthernetPort, 0};
  ibv_flow* flow = ibv_create_flow(pair.server.qp, &everything);
  pair.client.bytes[0] = first_byte_of_mac;
  pair.server.Receive({pair.server.Range(0, 64)});
  pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, 64)});
  CHECK_EQ(Next(pair.server.cq).byte_len, 64);
  CHECK_EQ(Next(pair.client.cq).status | ibv_destroy_flow(flow), 0);
}

// Runs `body` with a DC target that has come as far as `state`.
template <typename Body>
void WithDcTarget(ibv_qp_state state, Body body) {
  const Pair pair(Of(IBV_QPT_DRIVER));
  ibv_srq_init_attr size{nullptr, {4, 1, 0}};
  ibv_srq* srq = ibv_create_srq(pair.server.pd, &size);
  ibv_qp* target = CreateDcTarget(pair.server, srq, state);
  body(target);
  CHECK_EQ(ibv_destroy_qp(target) | ibv_destroy_srq(srq), 0);
}

void Query(ibv_qp* qp, int mask) {
  ibv_qp_attr attributes;
  ibv_qp_init_attr created;
  CHECK_EQ(ibv_query_qp(qp, &attributes, mask, &created), 0);
}

}  // namespace

SCENARIO(drains_through_sqd) {
  const Pair pair;
  ibv_qp_attr change{};
  change.qp_state = kRight ? IBV_QPS_RTS : IBV_QPS_SQD;
  CHECK_EQ(ibv_modify_qp(pair.client.qp, &change, IBV_QP_STATE), 0);
}

SCENARIO(addresses_a_host_region_from_zero) {
  Pair pair;
  constexpr int kAccess = kAllAccess | IBV_ACCESS_ZERO_BASED;
  ibv_mr* by_flag = ibv_reg_mr(pair.server.pd, pair.server.bytes, kPage, kAccess);
  ibv_mr* by_iova = ibv_reg_mr_iova(pair.server.pd, pair.server.bytes, kPage, 0, kAccess);
  Write(pair, pair.server.Address(), by_flag->rkey);
  Write(pair, 0, (kRight ? by_iova : by_flag)->rkey);
  CHECK_EQ(ibv_dereg_mr(by_flag) | ibv_dereg_mr(by_iova), 0);
}

SCENARIO(keeps_using_a_key_after_reregistering) {
  Options options;
  options.bytes = 8 * kPage;
  Pair pair(options);
  ibv_mr* region = ibv_reg_mr(pair.server.pd, pair.server.bytes + kPage, kPage, kAllAccess);
  const uint32_t old_key = region->rkey;
  CHECK_EQ(ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, pair.server.bytes, 8 * kPage, 0), 0);
  Write(pair, pair.server.Address(), kRight ? region->rkey : old_key);
  CHECK_EQ(ibv_dereg_mr(region), 0);
}

SCENARIO(makes_read_only_pages_writable) {
  Pair pair;
  ibv_mr* region = ibv_reg_mr(pair.server.pd, pair.server.bytes, kPage, IBV_ACCESS_REMOTE_READ);
  const int changes = IBV_REREG_MR_CHANGE_ACCESS | (kRight ? IBV_REREG_MR_CHANGE_TRANSLATION : 0);
  CHECK_EQ(ibv_rereg_mr(region, changes, nullptr, pair.server.bytes, kPage,
                        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE),
           0);
  Write(pair, pair.server.Address(), region->rkey);
  CHECK_EQ(ibv_dereg_mr(region), 0);
}

SCENARIO(relaxes_device_memory) {
  const Pair pair;
  ibv_alloc_dm_attr size{64, 0, 0};
  ibv_dm* memory = ibv_alloc_dm(pair.context, &size);
  ibv_mr* region =
      ibv_reg_dm_mr(pair.server.pd, memory, 0, 64, IBV_ACCESS_ZERO_BASED | (kRight ? 0 : IBV_ACCESS_RELAXED_ORDERING));
  CHECK(region != nullptr);
  CHECK_EQ(ibv_dereg_mr(region) | ibv_free_dm(memory), 0);
}

SCENARIO(leaves_out_the_mac) {
  SendWithVector([](mlx5_wqe_av& vector) { std::memset(vector.rmac, 0, sizeof vector.rmac); });
}

SCENARIO(gives_the_wrong_mac) {
  SendWithVector([](mlx5_wqe_av& vector) { ++vector.rmac[5]; });
}

SCENARIO(names_an_empty_source_gid) {
  SendWithVector([](mlx5_wqe_av& vector) { vector.grh_gid_fl = htobe32(200 << 20); });
}

SCENARIO(makes_a_handle_for_the_zero_gid) {
  const Pair pair;
  ibv_ah_attr path = PathTo(pair.context, kEthernetPort, true);
  path.grh.sgid_index = 1;
  if (!kRight) path.grh.dgid = {};
  ibv_ah* handle = ibv_create_ah(pair.client.pd, &path);
  CHECK(handle != nullptr && ibv_destroy_ah(handle) == 0);
}

SCENARIO(receives_its_own_unicast) { SendOwnFrame(2, MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC); }
SCENARIO(receives_its_own_multicast) { SendOwnFrame(1, MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC); }

SCENARIO(scatters_a_masked_atomic) {
  Options options;
  options.signal_all = true;
  if (kRight) options.vendor_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
  Pair pair(options);
  pair.server.bytes[0] = 5;
  const uint64_t target = pair.server.Address(), result = pair.client.Address();
  pair.client.PostRaw(MLX5_OPCODE_ATOMIC_MASKED_FA, 9,
                      {High(target), Low(target), pair.server.mr->rkey, 0, 0, 1, 0, 0, 8, pair.client.mr->lkey,
                       High(result), Low(result)});
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(pair.client.bytes[0], 5);
}

SCENARIO(queries_a_dc_target_early) {
  WithDcTarget(kRight ? IBV_QPS_RTR : IBV_QPS_INIT, [](ibv_qp* target) { Query(target, IBV_QP_STATE); });
}

SCENARIO(asks_a_dc_target_too_much) {
  WithDcTarget(IBV_QPS_RTR, [](ibv_qp* target) { Query(target, kRight ? IBV_QP_PORT : IBV_QP_CAP); });
}

SCENARIO(asks_an_efa_queue_too_much) {
  CHECK_EQ(wqekit_nic_add_card("efa_soft0"), 0);
  const Pair::OwnContext own{OpenCard("efa_soft0")};
  ibv_pd* pd = ibv_alloc_pd(own.context);
  ibv_cq* cq = ibv_create_cq(own.context, 16, nullptr, nullptr, 0);
  ibv_qp_init_attr wanted{nullptr, cq, cq, nullptr, {4, 4, 1, 1, 0}, IBV_QPT_UD, 0};
  ibv_qp* qp = ibv_create_qp(pd, &wanted);
  Query(qp, kRight ? IBV_QP_QKEY : IBV_QP_TIMEOUT);
  CHECK_EQ(ibv_destroy_qp(qp) | ibv_destroy_cq(cq) | ibv_dealloc_pd(pd), 0);
}

SCENARIO(pins_more_than_it_may_lock) {
  constexpr size_t kBytes = 8 * kPage;
  const rlimit limit{2 * kBytes + kPage, 2 * kBytes + kPage};
  CHECK_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
  DropCapabilities();
  // On RC, libmlx5 would register a page of its own.
  Options options = Of(IBV_QPT_UC);
  options.bytes = kBytes;
  const Pair pair(options);
  // What has been deregistered counts no longer.
  for (int round = 0; round < 3; ++round)
    CHECK_EQ(ibv_dereg_mr(ibv_reg_mr(pair.client.pd, pair.client.bytes, kPage, 0)), 0);
  ibv_mr* region = ibv_reg_mr(pair.client.pd, pair.client.bytes, kPage + 1, kRight ? IBV_ACCESS_ON_DEMAND : 0);
  CHECK(region != nullptr && ibv_dereg_mr(region) == 0);
}

SCENARIO(sends_raw_packets_without_the_capability) {
  if (!kRight) DropCapabilities();
  const Pair::OwnContext own{OpenCard()};
  const Side side(own.context, Of(IBV_QPT_RAW_PACKET, kEthernetPort));
}

SCENARIO(sets_a_controlled_qkey_without_the_capability) {
  DropCapabilities();
  const Pair pair(Of(IBV_QPT_UD));
  ibv_qp_attr change{};
  change.qp_state = IBV_QPS_RTS;
  change.qkey = kRight ? 0x7fffffff : 0x80010000;
  CHECK_EQ(ibv_modify_qp(pair.client.qp, &change, IBV_QP_STATE | IBV_QP_QKEY), 0);
}
