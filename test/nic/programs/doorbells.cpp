// Doorbells, and the events that arming asks for.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <set>

#include "harness.h"

namespace {

void RingManyBetweenSteps() {
  constexpr int kPairs = 64;
  const Pair first;
  std::deque<Pair> pairs;
  for (int index = 0; index < kPairs; ++index) pairs.emplace_back(Options{}, first.context);
  for (uint8_t round = 1; round <= 3; ++round) {
    for (Pair& pair : pairs) {
      pair.client.Fill(round);
      pair.client.Post(IBV_WR_RDMA_WRITE, {pair.client.Range(0, 100)}, pair.server.Address(), pair.server.mr->rkey);
    }
    CHECK_EQ(Step(), kPairs);
    for (Pair& pair : pairs) {
      CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
      CHECK_EQ(std::memcmp(pair.server.bytes, pair.client.bytes, 100), 0);
    }
  }
}

ibv_cq* NextNotified(ibv_comp_channel* channel, int timeout_ms = 0) {
  CHECK(IsReadable(channel->fd, timeout_ms));
  ibv_cq* cq;
  void* context;
  CHECK_EQ(ibv_get_cq_event(channel, &cq, &context), 0);
  ibv_ack_cq_events(cq, 1);
  return cq;
}

struct Notifying {
  Notifying() { options.channel = ibv_create_comp_channel(context); }
  ~Notifying() {
    CHECK_EQ(ibv_destroy_comp_channel(options.channel), 0);
    ibv_close_device(context);
  }
  ibv_context* context = OpenCard();
  Options options;
};

double CpuSeconds() {
  timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

}  // namespace

SCENARIO(runs_64_queue_pairs_rung_between_two_steps) { RingManyBetweenSteps(); }

SCENARIO(runs_64_queue_pairs_that_share_one_register) {
  setenv("MLX5_SHUT_UP_BF", "1", 1);
  {
    const Pair pair;
    CHECK(pair.client.Rings().bf.reg == pair.server.Rings().bf.reg);
  }
  RingManyBetweenSteps();
}

SCENARIO(stalls_on_a_record_with_no_doorbell) {
  const Pair pair;
  const mlx5dv_qp rings = pair.client.Rings();
  auto* control = static_cast<mlx5_wqe_ctrl_seg*>(rings.sq.buf);
  mlx5dv_set_ctrl_seg(control, 0, MLX5_OPCODE_NOP, 0, pair.client.qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE, 1, 0, 0);
  rings.dbrec[MLX5_SND_DBR] = htobe32(1);
  CHECK_EQ(Step(), 0);
  CHECK_EQ(pair.client.Cqe(0).op_own >> 4, MLX5_CQE_INVALID);
  std::memcpy(rings.bf.reg, control, sizeof(uint64_t));
  CHECK_EQ(Step(), 1);
  CHECK_EQ(pair.client.Cqe(0).op_own >> 4, MLX5_CQE_REQ);
}

SCENARIO(runs_only_what_the_record_covers) {
  const Pair pair;
  const mlx5dv_qp rings = pair.client.Rings();
  auto* blocks = static_cast<uint8_t*>(rings.sq.buf);
  for (uint16_t index = 0; index < 3; ++index) {
    auto* control = reinterpret_cast<mlx5_wqe_ctrl_seg*>(blocks + index * MLX5_SEND_WQE_BB);
    mlx5dv_set_ctrl_seg(control, index, MLX5_OPCODE_NOP, 0, pair.client.qp->qp_num, 0, 1, 0, 0);
  }
  rings.dbrec[MLX5_RCV_DBR] = htobe32(3);
  std::memcpy(rings.bf.reg, blocks, sizeof(uint64_t));
  CHECK_EQ(Step(), 0);
  rings.dbrec[MLX5_SND_DBR] = htobe32(2);
  // What is written does not matter, only that something is.
  std::memset(rings.bf.reg, 0, sizeof(uint64_t));
  CHECK_EQ(Step(), 2);
}

SCENARIO(notifies_each_of_several_armed_cqs_and_no_other) {
  const Notifying card;
  std::deque<Pair> pairs;
  for (int index = 0; index < 8; ++index) pairs.emplace_back(card.options, card.context);
  // More rounds than the arming sequence number has values.
  for (size_t round = 0; round < 12; ++round) {
    std::set<ibv_cq*> armed;
    for (size_t index = round % 2; index < pairs.size(); index += 2) armed.insert(pairs[index].client.cq);
    for (ibv_cq* cq : armed) CHECK_EQ(ibv_req_notify_cq(cq, 0), 0);
    Step();
    CHECK(!IsReadable(card.options.channel->fd));
    for (Pair& pair : pairs) pair.client.Post(IBV_WR_RDMA_WRITE, {});
    Step();
    while (!armed.empty()) CHECK_EQ(armed.erase(NextNotified(card.options.channel)), 1);
    CHECK(!IsReadable(card.options.channel->fd));
    for (Pair& pair : pairs) CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
  }
}

SCENARIO(notifies_only_of_solicited_messages_when_asked) {
  const Notifying card;
  Pair pair(card.options, card.context);
  pair.server.Receive({});
  pair.server.Receive({});
  CHECK_EQ(ibv_req_notify_cq(pair.server.cq, 1), 0);
  pair.client.Post(IBV_WR_SEND, {});
  Step();
  CHECK(!IsReadable(card.options.channel->fd));
  pair.client.Post(IBV_WR_SEND, {}, 0, 0, IBV_SEND_SOLICITED);
  Step();
  CHECK(NextNotified(card.options.channel) == pair.server.cq);
}

SCENARIO(takes_back_the_unread_events_of_a_destroyed_cq) {
  const Notifying card;
  Pair kept(card.options, card.context);
  {
    Pair destroyed(card.options, card.context);
    for (Pair* pair : {&destroyed, &kept}) {
      CHECK_EQ(ibv_req_notify_cq(pair->client.cq, 0), 0);
      pair->client.Post(IBV_WR_RDMA_WRITE, {});
      Step();
    }
  }
  CHECK(NextNotified(card.options.channel) == kept.client.cq);
  CHECK(!IsReadable(card.options.channel->fd));
}

SCENARIO(loses_no_event_when_arming_races_with_the_device) {
  UseDeviceThread();
  const Notifying card;
  Pair pair(card.options, card.context);
  for (int round = 0; round < 300; ++round) {
    pair.client.Post(IBV_WR_RDMA_WRITE, {});
    CHECK_EQ(ibv_req_notify_cq(pair.client.cq, 0), 0);
    CHECK(NextNotified(card.options.channel, 30'000) == pair.client.cq);
    CHECK(!IsEmpty(pair.client.cq));
  }
}

// Prints the share of a core that the process uses while its queues are idle.
SCENARIO(measure_idle_load) {
  UseDeviceThread();
  Pair pair;
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  Next(pair.client.cq);
  usleep(100'000);
  const double before = CpuSeconds();
  sleep(2);
  std::printf("%f\n", (CpuSeconds() - before) / 2);
  pair.client.Post(IBV_WR_RDMA_WRITE, {});
  CHECK_EQ(Next(pair.client.cq).status, IBV_WC_SUCCESS);
}
