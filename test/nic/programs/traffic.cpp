// Data that must arrive, and where.
#include <cerrno>

#include "harness.h"

namespace {

struct Extended {
  explicit Extended(const Side& side) : verbs(ibv_qp_to_qp_ex(side.qp)), vendor(mlx5dv_qp_ex_from_ibv_qp_ex(verbs)) {
    ibv_wr_start(verbs);
    verbs->wr_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE;
  }
  ~Extended() { CHECK_EQ(ibv_wr_complete(verbs), 0); }
  ibv_qp_ex* verbs;
  mlx5dv_qp_ex* vendor;
};

template <typename Word>
Word WordAt(const uint8_t* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Returns the target word after a masked atomic, and checks that the old value came back.
template <typename Word>
Word AfterMasked(Pair& pair, uint8_t opcode, Word before, std::initializer_list<Word> operands) {
  std::memcpy(pair.server.bytes, &before, sizeof before);
  const uint64_t target = pair.server.Address();
  std::vector<uint32_t> words{High(target), Low(target), pair.server.mr->rkey, 0};
  for (const Word operand : operands) {
    if (sizeof(Word) == 8) words.push_back(High(operand));
    words.push_back(Low(operand));
  }
  words.resize((words.size() + 3) / 4 * 4);
  const uint64_t result = pair.client.Address();
  words.insert(words.end(), {sizeof(Word), pair.client.mr->lkey, High(result), Low(result)});
  pair.client.PostRaw(opcode, sizeof(Word) == 8 ? 0x09 : 0x08, words);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  const Word returned = WordAt<Word>(pair.client.bytes);
  CHECK_EQ(sizeof(Word) == 8 ? returned : be32toh(Low(returned)), before);
  return WordAt<Word>(pair.server.bytes);
}

mlx5dv_mkey* CreateIndirectKey(ibv_pd* pd, uint16_t entries) {
  mlx5dv_mkey_init_attr attributes{pd, MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT, entries};
  mlx5dv_mkey* key = mlx5dv_create_mkey(&attributes);
  CHECK(key != nullptr);
  return key;
}

}  // namespace

SCENARIO(moves_messages_of_several_fragments) {
  Options options;
  options.bytes = 3 << 20;
  Pair pair(options);
  Side& client = pair.client;
  Side& server = pair.server;
  const uint32_t length = (2 << 20) + 12345;
  const std::vector<ibv_sge> pieces{client.Range(0, 1), client.Range(1, 1 << 20),
                                    client.Range((1 << 20) + 1, length - (1 << 20) - 1)};
  uint8_t seed = 0;
  for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ}) {
    (opcode == IBV_WR_RDMA_READ ? server : client).Fill(++seed);
    client.Post(opcode, pieces, server.Address(), server.mr->rkey);
    if (opcode != IBV_WR_RDMA_READ) {
      // The first attempt meets no receive: a send at its first fragment, a write at its last.
      CHECK_EQ(Step(), 0);
      server.Receive({server.Range(0, 77), server.Range(77, length)});
      CHECK_EQ(Next(server.cq).byte_len, length);
    }
    CHECK_EQ(Next(client.cq).status, IBV_WC_SUCCESS);
    CHECK_EQ(std::memcmp(client.bytes, server.bytes, length), 0);
    CHECK(client.bytes[length] != server.bytes[length]);
  }
}

SCENARIO(puts_small_messages_inside_the_cqe) {
  for (const uint16_t cqe_bytes : {64, 128}) {
    Options options;
    options.cqe_bytes = cqe_bytes;
    Pair pair(options);
    for (uint32_t length = 1; length <= 65; ++length) {
      pair.client.Fill(static_cast<uint8_t>(length));
      std::memset(pair.server.bytes, 0, kPage);
      pair.server.Receive({pair.server.Range(0, 3), pair.server.Range(3, 100)});
      pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, length)});
      CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
      // The buffer is filled by whoever polls.
      const bool inside = length <= cqe_bytes / 2u;
      CHECK_EQ(pair.server.bytes[0] == 0, inside);
      CHECK_EQ(Next(pair.server.cq).byte_len, length);
      CHECK_EQ(std::memcmp(pair.server.bytes, pair.client.bytes, length), 0);
      CHECK_EQ(pair.server.bytes[length], 0);
    }
  }
}

SCENARIO(puts_small_results_inside_the_cqe_when_all_are_signalled) {
  Options options;
  options.signal_all = true;
  Pair pair(options);
  pair.server.Fill(9);
  for (uint32_t length = 1; length <= 33; ++length) {
    std::memset(pair.client.bytes, 0, kPage);
    pair.client.Post(IBV_WR_RDMA_READ, {pair.client.Range(0, length)}, pair.server.Address(), pair.server.mr->rkey);
    Step();
    CHECK_EQ(pair.client.bytes[0] == 0, length <= 32);
    CHECK_EQ(Next(pair.client.cq).byte_len, length);
    CHECK_EQ(std::memcmp(pair.server.bytes, pair.client.bytes, length), 0);
  }
}

SCENARIO(writes_small_messages_to_device_memory_itself) {
  Pair pair;
  ibv_alloc_dm_attr attributes{64, 0, 0};
  ibv_dm* memory = ibv_alloc_dm(pair.context, &attributes);
  ibv_mr* region = ibv_reg_dm_mr(pair.server.pd, memory, 16, 48, IBV_ACCESS_ZERO_BASED | IBV_ACCESS_LOCAL_WRITE);
  pair.client.Fill(3);
  pair.server.Receive({{4, 8, region->lkey}});
  pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, 8)});
  CHECK_EQ(Next(pair.server.cq).status, IBV_WC_SUCCESS);
  uint8_t stored[8];
  CHECK_EQ(ibv_memcpy_from_dm(stored, memory, 20, sizeof stored), 0);
  CHECK_EQ(std::memcmp(stored, pair.client.bytes, sizeof stored), 0);
  CHECK_EQ(ibv_dereg_mr(region) | ibv_free_dm(memory), 0);
}

SCENARIO(does_atomics_in_host_order) {
  Pair pair;
  const uint64_t before = 0xff;
  std::memcpy(pair.server.bytes, &before, sizeof before);
  pair.client.Post(IBV_WR_ATOMIC_FETCH_AND_ADD, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(WordAt<uint64_t>(pair.client.bytes), 0xff);
  CHECK_EQ(WordAt<uint64_t>(pair.server.bytes), 0x100);
  pair.client.Post(IBV_WR_ATOMIC_FETCH_AND_ADD, {pair.client.Range(0, 8)}, pair.server.Address(4),
                   pair.server.mr->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_REM_INV_REQ_ERR);
}

SCENARIO(does_masked_atomics) {
  Pair pair;
  constexpr uint8_t kSwap = MLX5_OPCODE_ATOMIC_MASKED_CS;
  constexpr uint8_t kAdd = MLX5_OPCODE_ATOMIC_MASKED_FA;
  CHECK_EQ(AfterMasked<uint32_t>(pair, kSwap, 0x11223344, {0xaabbccdd, 0x99990044, 0xff00ff00, 0xff}), 0xaa22cc44);
  CHECK_EQ(AfterMasked<uint32_t>(pair, kSwap, 0x11223344, {0xaabbccdd, 0x45, 0xff00ff00, 0xff}), 0x11223344);
  CHECK_EQ(AfterMasked<uint64_t>(pair, kSwap, 0x500000001, {0x700000007, 0x500000000, 0xf, 0xf00000000}), 0x500000007);
  // Two 16-bit fields: the low one wraps without a carry.
  CHECK_EQ(AfterMasked<uint32_t>(pair, kAdd, 0x0001ffff, {0x00010002, 0x80008000}), 0x00020001);
  CHECK_EQ(AfterMasked<uint64_t>(pair, kAdd, 0xffffffff, {1, 0}), 0x100000000);
  CHECK_EQ(AfterMasked<uint64_t>(pair, kAdd, 0b1100, {0b1010, UINT64_MAX}), 0b0110);
}

SCENARIO(scatters_through_an_interleaved_key) {
  Pair pair;
  mlx5dv_mkey* key = CreateIndirectKey(pair.server.pd, 4);
  mlx5dv_mr_interleaved layout[] = {{pair.server.Address(0), 3, 2, pair.server.mr->lkey},
                                    {pair.server.Address(100), 1, 0, pair.server.mr->lkey}};
  mlx5dv_wr_mr_interleaved(Extended(pair.server).vendor, key, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE, 3, 2,
                           layout);
  CHECK_EQ(Next(pair.server.cq).status, IBV_WC_SUCCESS);
  std::memcpy(pair.client.bytes, "bc1def2ghi3", 11);
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 11)}, 1, key->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(std::memcmp(pair.server.bytes, "\0bc\0\0def\0\0ghi\0", 14), 0);
  CHECK_EQ(std::memcmp(pair.server.bytes + 100, "123\0", 4), 0);
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 11)}, 2, key->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_REM_ACCESS_ERR);
  CHECK_EQ(mlx5dv_destroy_mkey(key), 0);
}

SCENARIO(refuses_a_key_that_points_at_itself) {
  Pair pair;
  mlx5dv_mkey* key = CreateIndirectKey(pair.client.pd, 4);
  ibv_sge itself{0, 8, key->lkey};
  mlx5dv_wr_mr_list(Extended(pair.client).vendor, key, 0, 1, &itself);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  pair.client.Post(IBV_WR_RDMA_WRITE, {itself}, pair.server.Address(), pair.server.mr->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_LOC_PROT_ERR);
  CHECK_EQ(mlx5dv_destroy_mkey(key), 0);
}

// Both statuses and vendor codes are from public reports.
SCENARIO(refuses_umr_lists_of_the_wrong_size) {
  const struct {
    uint32_t octowords;
    ibv_wc_status status;
    uint32_t vendor;
  } cases[] = {{4, IBV_WC_SUCCESS, 0}, {2, IBV_WC_LOC_QP_OP_ERR, 0x68}, {8, IBV_WC_MW_BIND_ERR, 0x78}};
  for (const auto& [octowords, status, vendor] : cases) {
    Pair pair;
    mlx5dv_mkey* key = CreateIndirectKey(pair.client.pd, 4);
    std::vector<uint32_t> words(4 * (3 + 4 + 8));
    words[0] = uint32_t{MLX5_WQE_UMR_CTRL_FLAG_INLINE} << 24;
    words[1] = octowords << 16;
    pair.client.PostRaw(MLX5_OPCODE_UMR, 0, words, key->lkey);
    const ibv_wc completion = Next(pair.client.cq);
    CHECK_EQ(completion.status, status);
    if (status != IBV_WC_SUCCESS) CHECK_EQ(completion.vendor_err, vendor);
    CHECK_EQ(mlx5dv_destroy_mkey(key), 0);
  }
}

SCENARIO(gives_datagrams_a_routing_header_that_leads_back) {
  for (const uint8_t port : {kInfiniBandPort, kEthernetPort}) {
    Options options;
    options.type = IBV_QPT_UD;
    options.port = port;
    Pair pair(options);
    ibv_ah_attr path = PathTo(pair.context, port, true);
    path.grh.flow_label = 0xabcde;
    ibv_ah* handle = ibv_create_ah(pair.client.pd, &path);
    pair.server.Receive({pair.server.Range(0, 100)});
    for (const uint32_t qkey : {kQkey + 1, kQkey}) {
      const Extended batch(pair.client);
      ibv_wr_send(batch.verbs);
      ibv_wr_set_ud_addr(batch.verbs, handle, pair.server.qp->qp_num, qkey);
      ibv_wr_set_inline_data(batch.verbs, const_cast<uint32_t*>(&qkey), sizeof qkey);
    }
    ibv_wc received = Next(pair.server.cq);
    CHECK_EQ(received.byte_len, sizeof(ibv_grh) + sizeof kQkey);
    CHECK_EQ(received.src_qp, pair.client.qp->qp_num);
    CHECK_EQ(WordAt<uint32_t>(pair.server.bytes + sizeof(ibv_grh)), kQkey);
    ibv_ah_attr back;
    CHECK_EQ(ibv_init_ah_from_wc(pair.context, port, &received, reinterpret_cast<ibv_grh*>(pair.server.bytes), &back),
             0);
    CHECK_EQ(std::memcmp(&back.grh.dgid, &path.grh.dgid, sizeof(ibv_gid)), 0);
    CHECK_EQ(back.grh.flow_label, path.grh.flow_label);
    CHECK_EQ(back.dlid, path.dlid);
    CHECK_EQ(ibv_destroy_ah(handle), 0);
  }
}

SCENARIO(follows_an_srq_round_its_list_and_warns_when_it_runs_low) {
  const Pair owner;
  ibv_srq_init_attr attributes{nullptr, {4, 1, 0}};
  Options options;
  options.pd = owner.server.pd;
  options.srq = ibv_create_srq(options.pd, &attributes);
  {
    Pair pair(options, owner.context);
    for (uint64_t id = 0; id < 3; ++id) pair.server.Receive({pair.server.Range(0, 100)}, id);
    for (uint64_t id = 0; id < 40; ++id) {
      pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, 50)});
      CHECK_EQ(Next(pair.server.cq).wr_id, id);
      Next(pair.client.cq);
      pair.server.Receive({pair.server.Range(0, 100)}, id + 3);
    }
    ibv_srq_attr limit{0, 0, 2};
    CHECK_EQ(ibv_modify_srq(options.srq, &limit, IBV_SRQ_LIMIT), 0);
    for (const bool low : {false, true}) {
      pair.client.Post(IBV_WR_SEND, {});
      Step();
      CHECK_EQ(IsReadable(owner.context->async_fd), low);
    }
    CHECK_EQ(NextEvent(owner.context), IBV_EVENT_SRQ_LIMIT_REACHED);
  }
  CHECK_EQ(ibv_destroy_srq(options.srq), 0);
}

SCENARIO(keeps_completions_across_a_resize) {
  Options options;
  options.cq_entries = 4;
  Pair pair(options);
  uint64_t posted = 0;
  uint64_t polled = 0;
  const auto deliver = [&](int count) {
    for (int index = 0; index < count; ++index) {
      pair.server.Receive({}, posted++);
      pair.client.Post(IBV_WR_SEND, {});
      Next(pair.client.cq);
    }
  };
  deliver(3);
  CHECK_EQ(ibv_resize_cq(pair.server.cq, 1), EINVAL);
  CHECK_EQ(ibv_resize_cq(pair.server.cq, 7), 0);
  deliver(4);
  while (polled < posted) CHECK_EQ(Next(pair.server.cq).wr_id, polled++);
  CHECK(IsEmpty(pair.server.cq) && !IsReadable(pair.context->async_fd));
}

SCENARIO(discards_without_moving_data) {
  Pair pair;
  pair.client.Fill(0);
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
  CHECK_EQ(Step(WQEKIT_NIC_STEP_DISCARD), 1);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(pair.server.bytes[0], 0);
}

SCENARIO(reaches_another_card) {
  CHECK_EQ(wqekit_nic_add_card("mlx5_soft1"), 0);
  CHECK_EQ(wqekit_nic_add_card("mlx5_0"), ENODEV);
  const Pair::OwnContext other{OpenCard("mlx5_soft1")};
  Options options;
  options.type = IBV_QPT_UD;
  Pair pair(options);
  Side far(other.context, options);
  far.Connect(0);
  // Each card numbers its own queue pairs, so only the address tells these two apart.
  CHECK_EQ(far.qp->qp_num, pair.client.qp->qp_num);
  far.Receive({far.Range(0, 100)});
  const uint32_t lid = PathTo(other.context, kInfiniBandPort, false).dlid;
  // A compact address vector.
  pair.client.PostRaw(MLX5_OPCODE_SEND, 0, {kQkey, 0, far.qp->qp_num, lid});
  CHECK_EQ(Next(far.cq).slid, PathTo(pair.context, kInfiniBandPort, false).dlid);
}
