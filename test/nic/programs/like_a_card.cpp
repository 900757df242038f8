// What a card under Linux is known to do. Each scenario names its source; Linux's paths are under drivers/infiniband.
#include <sys/mman.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "harness.h"

namespace {

constexpr uint32_t kBadKey = 0xbad;
constexpr int kOnDemand = (kAllAccess & ~IBV_ACCESS_MW_BIND) | IBV_ACCESS_ON_DEMAND;

uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

uint64_t& WordOf(const Side& side) { return *reinterpret_cast<uint64_t*>(side.bytes); }

void Write(Pair& pair) {
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
  Step();
}

// Runs `body` with a pair whose queues have a channel, and a function that takes one event from it.
template <typename Body>
void WithEvents(Body body) {
  const Pair::OwnContext own{OpenCard()};
  Options options;
  ibv_comp_channel* const channel = options.channel = ibv_create_comp_channel(own.context);
  {
    Pair pair(options, own.context);
    body(pair, [channel] {
      Step();
      ibv_cq* cq;
      void* cookie;
      if (!IsReadable(channel->fd) || ibv_get_cq_event(channel, &cq, &cookie) != 0) return false;
      ibv_ack_cq_events(cq, 1);
      return true;
    });
  }
  CHECK_EQ(ibv_destroy_comp_channel(channel), 0);
}

}  // namespace

// The ConnectX manual, as quoted on linux-rdma in "ibv_req_notify_cq clarification", February 2021.
SCENARIO(raises_no_second_event_for_one_completion) {
  WithEvents([](Pair& pair, auto takes_event) {
    CHECK_EQ(ibv_req_notify_cq(pair.client.cq, 0), 0);
    Write(pair);
    CHECK(takes_event());
    CHECK_EQ(ibv_req_notify_cq(pair.client.cq, 0), 0);
    CHECK(!takes_event());
    Write(pair);
    CHECK(takes_event());
    // One that came after the last event fires as soon as the queue is armed.
    Write(pair);
    CHECK(!takes_event());
    CHECK_EQ(ibv_req_notify_cq(pair.client.cq, 0), 0);
    CHECK(takes_event());
  });
}

// google/rdma-unit-test: DowngradeRequest and UpgradeRequest.
SCENARIO(stays_armed_for_any_completion_whichever_arming_comes_first) {
  WithEvents([](Pair& pair, auto takes_event) {
    for (const int solicited_first : {0, 1}) {
      CHECK_EQ(ibv_req_notify_cq(pair.client.cq, solicited_first), 0);
      CHECK_EQ(ibv_req_notify_cq(pair.client.cq, !solicited_first), 0);
      CHECK(!takes_event());
      Write(pair);
      CHECK(takes_event());
      Next(pair.client.cq);
    }
  });
}

// google/rdma-unit-test: ReadInvalidRKeyAndInvalidLKey, FetchAddUnalignedInvalidLKey, CompareSwapInvalidLKey and
// WriteInvalidRKeyAndInvalidLKey.
SCENARIO(checks_the_lkey_of_a_read_or_an_atomic_when_the_response_comes) {
  const auto run = [](ibv_wr_opcode opcode, size_t offset, bool has_bad_rkey, uint64_t word_afterwards) {
    Pair pair;
    WordOf(pair.server) = 2;
    const uint32_t rkey = has_bad_rkey ? kBadKey : pair.server.mr->rkey;
    pair.client.Post(opcode, {{pair.client.Address(), 8, kBadKey}}, pair.server.Address(offset), rkey);
    const ibv_wc_status status = Next(pair.client.cq).status;
    CHECK_EQ(WordOf(pair.server), word_afterwards);
    CHECK_EQ(WordOf(pair.client), 0);
    return status;
  };
  CHECK_EQ(run(IBV_WR_RDMA_READ, 0, false, 2), IBV_WC_LOC_PROT_ERR);
  CHECK_EQ(run(IBV_WR_RDMA_READ, 0, true, 2), IBV_WC_REM_ACCESS_ERR);
  CHECK_EQ(run(IBV_WR_ATOMIC_FETCH_AND_ADD, 0, true, 2), IBV_WC_REM_ACCESS_ERR);
  CHECK_EQ(run(IBV_WR_ATOMIC_FETCH_AND_ADD, 1, false, 2), IBV_WC_REM_INV_REQ_ERR);
  CHECK_EQ(run(IBV_WR_RDMA_WRITE, 0, true, 2), IBV_WC_LOC_PROT_ERR);

  Pair pair;
  WordOf(pair.server) = 2;
  const uint64_t target = pair.server.Address(), result = pair.client.Address();
  pair.client.PostRaw(
      MLX5_OPCODE_ATOMIC_CS, 0,
      {High(target), Low(target), pair.server.mr->rkey, 0, 0, 3, 0, 2, 8, kBadKey, High(result), Low(result)});
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_LOC_PROT_ERR);
  CHECK_EQ(WordOf(pair.server), 3);
}

// Linux core/rdma_core.c: lookup_get_idr_uobject and rdma_lookup_get_uobject.
SCENARIO(tells_an_unknown_handle_from_one_of_another_kind) {
  Pair pair;
  ibv_pd* pd = ibv_alloc_pd(pair.context);
  const uint32_t handle = pd->handle;
  pd->handle = 123456;
  CHECK_EQ(ibv_dealloc_pd(pd), ENOENT);
  CHECK(ibv_reg_mr(pd, pair.client.bytes, 8, 0) == nullptr && errno == ENOENT);
  pd->handle = pair.client.cq->handle;
  CHECK_EQ(ibv_dealloc_pd(pd), EINVAL);
  pd->handle = handle;
  CHECK_EQ(ibv_dealloc_pd(pd), 0);
}

// google/rdma-unit-test: MaxPd and MaxMr. Linux hw/mlx5/main.c sets no limit on address handles.
SCENARIO(slow_makes_as_many_objects_as_it_advertises) {
  const Pair::OwnContext own{OpenCard()};
  ibv_device_attr limits;
  CHECK_EQ(ibv_query_device(own.context, &limits), 0);
  ibv_pd* pd = ibv_alloc_pd(own.context);
  const auto expect_room_for = [](int count, auto make) {
    int made = 0;
    while (made <= count && make() != nullptr) ++made;
    CHECK_EQ(made, count);
    CHECK_EQ(errno, ENOMEM);
  };
  CHECK_EQ(limits.max_ah, INT32_MAX);
  expect_room_for(limits.max_mr, [&] { return ibv_reg_mr(pd, &limits, 1, IBV_ACCESS_ON_DEMAND); });
  expect_room_for(limits.max_pd - 1, [&] { return ibv_alloc_pd(own.context); });
}

// UCX's rc_mlx5_common.c takes a result in a CQE as big-endian, and libmlx5's cq.c copies it as it stands.
SCENARIO(keeps_the_result_of_an_atomic_out_of_the_cqe) {
  Options options;
  options.signal_all = true;
  Pair pair(options);
  WordOf(pair.server) = 5;
  pair.client.Post(IBV_WR_ATOMIC_FETCH_AND_ADD, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
  Step();
  CHECK_EQ(pair.client.Cqe(0).op_own & (MLX5_INLINE_SCATTER_32 | MLX5_INLINE_SCATTER_64), 0);
  CHECK_EQ(WordOf(pair.client), 5);
}

// Linux hw/mlx5/qp.c: create_dct.
SCENARIO(lets_a_dc_target_scatter_only_into_128_byte_cqes) {
  for (const int cqe_bytes : {64, 128}) {
    Options options;
    options.type = IBV_QPT_DRIVER;
    options.cqe_bytes = static_cast<uint16_t>(cqe_bytes);
    Pair pair(options);
    ibv_srq_init_attr size{nullptr, {4, 1, 0}};
    ibv_srq* srq = ibv_create_srq(pair.server.pd, &size);
    ibv_qp* target = CreateDcTarget(pair.server, srq);
    ibv_sge buffer = pair.server.Range(0, 8);
    ibv_recv_wr receive{0, nullptr, &buffer, 1}, *refused;
    CHECK_EQ(ibv_post_srq_recv(srq, &receive, &refused), 0);
    const uint32_t lid = PathTo(pair.context, kInfiniBandPort, false).dlid;
    pair.client.PostRaw(MLX5_OPCODE_SEND, 0,
                        {High(kDcKey), Low(kDcKey), target->qp_num, lid, MLX5_INLINE_SEG | 4, 0x61626364});
    CHECK_EQ(Next(pair.server.cq).status, IBV_WC_SUCCESS);
    CHECK_EQ((pair.server.Cqe(0).op_own & MLX5_INLINE_SCATTER_32) != 0, cqe_bytes == 128);
    CHECK_EQ(std::memcmp(pair.server.bytes, "abcd", 4), 0);
    CHECK_EQ(ibv_destroy_qp(target) | ibv_destroy_srq(srq), 0);
  }
}

// Linux hw/mlx5/qp.c: configure_requester_scat_cqe. As UCX does, this writes its own ring and reads its own CQE.
SCENARIO(lets_a_dc_initiator_ask_for_results_in_its_cqes) {
  Options options;
  options.type = IBV_QPT_DRIVER;
  options.has_send_operations = false;
  options.vendor_flags = MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE;
  Pair pair(options);
  ibv_srq_init_attr size{nullptr, {4, 1, 0}};
  ibv_srq* srq = ibv_create_srq(pair.server.pd, &size);
  ibv_qp* target = CreateDcTarget(pair.server, srq);
  pair.server.Fill(0);
  const uint64_t source = pair.server.Address(), result = pair.client.Address();
  const uint32_t lid = PathTo(pair.context, kInfiniBandPort, false).dlid;
  const uint32_t read[4][4] = {{MLX5_OPCODE_RDMA_READ, pair.client.qp->qp_num << 8 | 4, MLX5_WQE_CTRL_CQ_UPDATE, 0},
                               {High(kDcKey), Low(kDcKey), target->qp_num, lid},
                               {High(source), Low(source), pair.server.mr->rkey, 0},
                               {8, pair.client.mr->lkey, High(result), Low(result)}};
  const mlx5dv_qp rings = pair.client.Rings();
  for (int word = 0; word < 16; ++word) static_cast<uint32_t*>(rings.sq.buf)[word] = htobe32(read[word / 4][word % 4]);
  rings.dbrec[MLX5_SND_DBR] = htobe32(1);
  std::memcpy(rings.bf.reg, rings.sq.buf, sizeof(uint64_t));
  CHECK_EQ(Step(), 1);
  CHECK(pair.client.Cqe(0).op_own & MLX5_INLINE_SCATTER_32);
  CHECK_EQ(std::memcmp(&pair.client.Cqe(0), pair.server.bytes, 8), 0);
  CHECK_EQ(ibv_destroy_qp(target) | ibv_destroy_srq(srq), 0);
}

// Linux hw/mlx5/qp.c: __mlx5_ib_modify_qp and query_qp_attr.
SCENARIO(rounds_the_limits_on_reads_up_to_a_power_of_two) {
  for (const auto& [given, kept] : {std::pair{0, 1}, {1, 1}, {3, 4}, {4, 4}, {9, 16}}) {
    Options options;
    options.reads = static_cast<uint8_t>(given);
    const Pair pair(options);
    ibv_qp_attr attributes;
    ibv_qp_init_attr created;
    CHECK_EQ(ibv_query_qp(pair.client.qp, &attributes, IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC, &created),
             0);
    CHECK(attributes.max_rd_atomic == kept && attributes.max_dest_rd_atomic == kept);
  }
}

// Linux hw/mlx5/mr.c: mlx5_ib_rereg_user_mr.
SCENARIO(gives_a_region_a_new_key_when_the_old_one_cannot_be_changed) {
  Options options;
  options.bytes = 16 * kPage;
  Pair pair(options);
  ibv_mr* region = ibv_reg_mr(pair.server.pd, pair.server.bytes, kPage, IBV_ACCESS_LOCAL_WRITE);
  const auto changes_key = [&](int what, size_t pages, int access) {
    const uint32_t before = region->rkey;
    CHECK_EQ(ibv_rereg_mr(region, what, nullptr, pair.server.bytes, pages * kPage, access), 0);
    return region->rkey != before;
  };
  CHECK(!changes_key(IBV_REREG_MR_CHANGE_ACCESS, 0, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ));
  CHECK(!changes_key(IBV_REREG_MR_CHANGE_TRANSLATION, 4, 0));
  CHECK(changes_key(IBV_REREG_MR_CHANGE_TRANSLATION, 9, 0));
  CHECK(!changes_key(IBV_REREG_MR_CHANGE_TRANSLATION, 16, 0));
  for (int round = 0; round < 40; ++round) {
    CHECK(changes_key(IBV_REREG_MR_CHANGE_ACCESS, 0, round % 2 ? kAllAccess & ~IBV_ACCESS_MW_BIND : kAllAccess));
  }
  WordOf(pair.client) = 7;
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(15 * kPage), region->rkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(pair.server.bytes[15 * kPage], 7);
  CHECK_EQ(ibv_dereg_mr(region), 0);
}

// ibv_reg_mr(3): such a region follows the process's mappings.
SCENARIO(pages_on_demand) {
  for (const bool is_implicit : {false, true}) {
    Pair pair;
    void* const page = mmap(nullptr, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(page, kPage);
    ibv_mr* region =
        ibv_reg_mr(pair.server.pd, is_implicit ? nullptr : page, is_implicit ? SIZE_MAX : kPage, kOnDemand);
    CHECK(region != nullptr);
    const auto write = [&] {
      pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, AddressOf(page), region->rkey);
      return Next(pair.client.cq).status;
    };
    WordOf(pair.client) = 7;
    CHECK(mmap(page, kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
    CHECK_EQ(write(), IBV_WC_SUCCESS);
    CHECK_EQ(*static_cast<uint64_t*>(page), 7);
    mprotect(page, kPage, PROT_NONE);
    CHECK_EQ(write(), IBV_WC_REM_ACCESS_ERR);
    CHECK_EQ(ibv_dereg_mr(region) | munmap(page, kPage), 0);
  }
}

// Linux hw/mlx5/odp.c: get_prefetchable_mr and pagefault_mr.
SCENARIO(prefetches_only_what_is_paged_on_demand) {
  Options options;
  options.bytes = 2 * kPage;
  Pair pair(options);
  const Side& side = pair.server;
  ibv_mr* region = ibv_reg_mr(side.pd, side.bytes, 2 * kPage, kOnDemand);
  ibv_mr* read_only = ibv_reg_mr(side.pd, side.bytes, 2 * kPage, IBV_ACCESS_ON_DEMAND);
  const auto prefetch = [&](ibv_pd* pd, const ibv_mr* mr, uint32_t bytes, uint32_t flags = IBV_ADVISE_MR_FLAG_FLUSH) {
    ibv_sge range{side.Address(kPage), bytes, mr->lkey};
    return ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, flags, &range, 1);
  };
  const auto is_resident = [&] {
    unsigned char state = 0;
    return mincore(side.bytes + kPage, kPage, &state) == 0 && (state & 1);
  };
  CHECK_EQ(prefetch(side.pd, side.mr, kPage), ENOENT);
  CHECK_EQ(prefetch(pair.client.pd, region, kPage), EPERM);
  CHECK_EQ(prefetch(side.pd, read_only, kPage), EPERM);
  CHECK_EQ(prefetch(side.pd, region, kPage + 1), EFAULT);
  CHECK_EQ(prefetch(side.pd, region, kPage + 1, 0), 0);
  CHECK(!is_resident());
  CHECK_EQ(prefetch(side.pd, region, kPage), 0);
  CHECK(is_resident());
  CHECK_EQ(ibv_dereg_mr(region) | ibv_dereg_mr(read_only), 0);
}

// ibv_alloc_null_mr(3).
SCENARIO(reads_zeros_from_the_null_region_and_discards_what_goes_there) {
  Options options;
  options.bytes = 64 * kPage;
  Pair pair(options);
  ibv_mr* null = ibv_alloc_null_mr(pair.client.pd);
  CHECK(null != nullptr);
  for (const uint32_t gap : {4u, 200'000u}) {
    pair.client.Fill(0);
    std::memset(pair.server.bytes, 0xff, options.bytes);
    pair.server.Receive({{0, gap, null->lkey}, pair.server.Range(0, 4)});
    pair.client.Post(IBV_WR_SEND, {pair.client.Range(0, gap + 4)});
    CHECK_EQ(Next(pair.server.cq).byte_len, gap + 4);
    CHECK_EQ(std::memcmp(pair.server.bytes, pair.client.bytes + gap, 4), 0);
    Next(pair.client.cq);

    pair.client.Post(IBV_WR_RDMA_WRITE, {{0, gap, null->lkey}}, pair.server.Address(), pair.server.mr->rkey);
    CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
    CHECK(pair.server.bytes[0] == 0 && pair.server.bytes[gap - 1] == 0 && pair.server.bytes[gap] == 0xff);
  }
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 4)}, 0, null->lkey);
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_REM_ACCESS_ERR);
  CHECK_EQ(ibv_dereg_mr(null), 0);
}

// ibv_create_cq_ex(3) and ibv_query_rt_values_ex(3).
SCENARIO(stamps_completions_with_its_clock) {
  UseDeviceThread();
  Options options;
  options.completion_fields = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
  Pair pair(options);
  const auto cycles = [&] {
    ibv_values_ex values{IBV_VALUES_MASK_RAW_CLOCK, {}};
    CHECK_EQ(ibv_query_rt_values_ex(pair.context, &values), 0);
    return static_cast<uint64_t>(values.raw_clock.tv_nsec);
  };
  const uint64_t before = cycles();
  pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 8)}, pair.server.Address(), pair.server.mr->rkey);
  auto* cq = reinterpret_cast<ibv_cq_ex*>(pair.client.cq);
  ibv_poll_cq_attr attributes{};
  for (int tries = 0; ibv_start_poll(cq, &attributes) != 0; ++tries) {
    CHECK(tries < 30'000);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const uint64_t stamp = ibv_wc_read_completion_ts(cq);
  const std::chrono::nanoseconds time_of_day(ibv_wc_read_completion_wallclock_ns(cq));
  ibv_end_poll(cq);
  CHECK(before < stamp && stamp < cycles());
  CHECK(abs(std::chrono::system_clock::now().time_since_epoch() - time_of_day) < std::chrono::seconds(30));
}
