// What DEVX queues do. Every scenario is a correct program, unless its name says that something fails.
#include <dirent.h>
#include <malloc.h>

#include <string>
#include <utility>

#include "rig.h"

namespace {

using namespace devx;

Command Ask(const Rig& rig, Command command) {
  CHECK_EQ(mlx5dv_devx_general_cmd(rig.context, command.in.data(), 16, command.out.data(), command.out.size()), 0);
  return command;
}

mlx5dv_devx_event_channel* Subscribe(const Rig& rig, Object object, uint16_t event, uint64_t cookie) {
  auto* channel = mlx5dv_devx_create_event_channel(rig.context, MLX5DV_DEVX_CREATE_EVENT_CHANNEL_FLAGS_OMIT_EV_DATA);
  CHECK(channel != nullptr);
  CHECK_EQ(mlx5dv_devx_subscribe_devx_event(channel, object.handle, sizeof event, &event, cookie), 0);
  return channel;
}

uint64_t NextCookie(mlx5dv_devx_event_channel* channel) {
  uint64_t cookie = 0;
  CHECK(IsReadable(channel->fd));
  CHECK_EQ(mlx5dv_devx_get_event(channel, reinterpret_cast<mlx5dv_devx_async_event_hdr*>(&cookie), 8), 8);
  return cookie;
}

size_t CountDescriptors() {
  size_t count = 0;
  DIR* folder = opendir("/proc/self/fd");
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

}  // namespace

SCENARIO(devx_queries_agree_with_verbs) {
  const Rig rig;
  ibv_device_attr device;
  CHECK_EQ(ibv_query_device(rig.context, &device), 0);
  const Command general = Ask(rig, Command(0x100).Set(kOpmod, 1));
  CHECK_EQ(1 << general.Get({0x80 + 0x88, 8}), device.max_qp_wr);
  CHECK_EQ(1 << general.Get({0x80 + 0x14a, 6}), device.max_qp_init_rd_atom);
  CHECK_EQ(general.Get({0x80 + 0x1b8, 8}), device.phys_port_cnt);
  CHECK_EQ(Ask(rig, Command(0x762).Set({0x4c, 4}, 1)).Get({0x80 + 0x300, 16}), rig.Address().dlid);
  ibv_gid_entry entry;
  CHECK_EQ(ibv_query_gid_ex(rig.context, kEthernetPort, kRoceGidIndex, &entry, 0), 0);
  const Command address = Ask(rig, Command(0x760).Set({0x40, 16}, kRoceGidIndex));
  CHECK_EQ(std::memcmp(&address.out[16], entry.gid.raw, sizeof entry.gid), 0);
  CHECK_EQ(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
  CHECK_EQ(address.Get({0x158, 8}), 2);
}

SCENARIO(devx_a_qp_goes_through_every_state_and_can_be_read_back) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  Qp qp = rig.MakeQp(cq.number, {{kUserIndex, 77}});
  CHECK(Query(qp).Get(qp::kMtu) != 0);
  const auto apply = [&](Command command, uint32_t state, uint32_t rights) {
    CHECK_EQ(command.Set(kNumber, qp.number).Modify(qp.handle), 0);
    CHECK_EQ(Query(qp).Get(qp::kState), state);
    CHECK_EQ(Query(qp).Get(qp::kRights), rights);
  };
  // The rights are read, write and atomic. The mask's bits for them are 2, 8 and 4.
  apply(ResetToInit(0, 1).Set(qp::kRights, 0b100), 1, 0b100);
  apply(Command(0x50e).Set(qp::kRights, 0b011).Set(qp::kOptionalFields, 8), 1, 0b110);
  apply(InitToRtr(0, qp.number, rig.route, false), 2, 0b110);
  apply(RtrToRts(0).Set(qp::kRights, 0b001).Set(qp::kOptionalFields, 4), 3, 0b111);
  apply(Command(0x505).Set(qp::kOptionalFields, 2), 3, 0b011);
  const Command read = Query(qp);
  CHECK_EQ(read.Get(qp::kPeer), qp.number);
  CHECK_EQ(read.Get(qp::kLid), rig.Address().dlid);
  CHECK_EQ(read.Get(qp::kSendCq), cq.number);
  CHECK_EQ(read.Get(qp::kLogSendReads), kLogReads);
  CHECK_EQ(read.Get(kUserIndex), 77);
  apply(Command(0x507), 6, 0b011);
  apply(Command(0x50a), 0, 0);
  rig.Connect(qp, qp.number, rig.route);
  qp.Post(MLX5_OPCODE_NOP);
  CHECK_EQ(cq.OpcodeAt(0), MLX5_CQE_REQ);
  CHECK_EQ(be32toh(cq.entries[0].srqn_uidx), 77);
}

SCENARIO(devx_a_qp_talks_to_a_verbs_qp_that_firmware_commands_connected) {
  Rig rig;
  Options options;
  options.pd = rig.pd;
  Side verbs(rig.context, options);
  const Cq cq = rig.MakeCq();
  // Four receives of 16 bytes come first, and so move the send ring by a block.
  Qp qp = rig.MakeQp(cq.number, {{qp::kReceiveType, 0}, {kLogReceives, 2}, {kReceiveCq, cq.number}});
  uint8_t* receives = std::exchange(qp.ring, qp.ring + MLX5_SEND_WQE_BB);
  const uint32_t number = verbs.qp->qp_num;
  rig.Connect(qp, number, rig.route);
  for (Command command : {ResetToInit(number, 1), InitToRtr(number, qp.number, rig.route, false), RtrToRts(number)}) {
    CHECK_EQ(mlx5dv_devx_qp_modify(verbs.qp, command.in.data(), command.in.size(), command.out.data(), 16), 0);
  }
  CHECK_EQ(StateOf(verbs.qp), IBV_QPS_RTS);

  verbs.Fill(5);
  StoreWords(receives, rig.Pointer(0, 100));
  qp.record[MLX5_RCV_DBR] = htobe32(1);
  verbs.Post(IBV_WR_SEND, {verbs.Range(0, 100)});
  CHECK_EQ(Next(verbs.cq).status, IBV_WC_SUCCESS);
  CHECK_EQ(cq.OpcodeAt(0), MLX5_CQE_RESP_SEND);
  verbs.Receive({verbs.Range(1000, 100)});
  qp.Post(MLX5_OPCODE_SEND, rig.Pointer(0, 100));
  CHECK_EQ(Next(verbs.cq).byte_len, 100);
  CHECK_EQ(std::memcmp(verbs.bytes + 1000, verbs.bytes, 100), 0);
}

// As in NVSHMEM, whose own part is only the send side.
SCENARIO(devx_a_dci_on_a_verbs_srq_and_cq_reaches_a_verbs_dct) {
  Rig rig;
  ibv_srq_init_attr shared{};
  shared.attr.max_wr = shared.attr.max_sge = 1;
  ibv_qp_init_attr_ex target{};
  target.send_cq = target.recv_cq = ibv_create_cq(rig.context, 4, nullptr, nullptr, 0);
  target.srq = ibv_create_srq(rig.pd, &shared);
  target.qp_type = IBV_QPT_DRIVER;
  target.comp_mask = IBV_QP_INIT_ATTR_PD;
  target.pd = rig.pd;
  mlx5dv_qp_init_attr dc{};
  dc.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
  dc.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCT;
  ibv_qp* dct = mlx5dv_create_qp(rig.context, &target, &dc);
  ibv_qp_attr change{};
  change.qp_state = IBV_QPS_INIT;
  change.port_num = rig.port;
  change.qp_access_flags = IBV_ACCESS_REMOTE_READ;
  CHECK_EQ(ibv_modify_qp(dct, &change, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS), 0);
  change.qp_state = IBV_QPS_RTR;
  change.path_mtu = IBV_MTU_1024;
  change.ah_attr = rig.Address();
  CHECK_EQ(ibv_modify_qp(dct, &change, IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_MIN_RNR_TIMER), 0);

  mlx5dv_srq srq{};
  srq.comp_mask = MLX5DV_SRQ_MASK_SRQN;
  mlx5dv_cq receive_cq{};
  mlx5dv_obj inside{};
  inside.srq = {target.srq, &srq};
  inside.cq = {target.recv_cq, &receive_cq};
  CHECK_EQ(mlx5dv_init_obj(&inside, MLX5DV_OBJ_SRQ | MLX5DV_OBJ_CQ), 0);
  const Cq cq = rig.MakeCq();
  Qp dci = rig.MakeLoop(
      cq.number, {{qp::kService, kDci}, {qp::kReceiveType, 1}, {kSharedRing, srq.srqn}, {kReceiveCq, receive_cq.cqn}});
  CHECK_EQ(Query(dci).Get(kSharedRing), srq.srqn);

  rig.data[0] = 7;
  const std::vector<uint32_t> compact_route{0, 0, dct->qp_num, rig.Address().dlid};
  dci.Post(MLX5_OPCODE_RDMA_READ, Join(compact_route, Join(rig.Target(0), rig.Pointer(100, 1))));
  // A NOP of two octowords, and a DUMP, neither with a route.
  dci.Post(MLX5_OPCODE_NOP, {0, 0, 0, 0});
  dci.Post(kDump, rig.Pointer(100, 1));
  CHECK_EQ(cq.OpcodeAt(2), MLX5_CQE_REQ);
  CHECK_EQ(rig.data[100], 7);
}

SCENARIO(devx_an_rmp_follows_its_list_or_its_ring) {
  // A list, a ring with headers, and a ring with none.
  for (const int kind : {0, 1, 2}) {
    Rig rig;
    const Place place = rig.Allocate(kPage);
    const Object rmp =
        rig.CreateWith(CreateRmp(place, 2, rig.pdn), {{{rmp::kWq, 4}, kind != 0}, {{0x120, 1}, kind == 2}});
    for (uint32_t index = 0; index < 4; ++index) {
      const std::vector<uint32_t> header{3 - index, 0, 0, 0}, end{0, MLX5_INVALID_LKEY, 0, 0};
      const std::vector<uint32_t> pointer = rig.Pointer(100 + index, 1);
      StoreWords(rig.memory + place.ring + 32 * index, kind == 2 ? Join(pointer, end) : Join(header, pointer));
    }
    StoreWords(rig.memory + place.record, {2});
    const Cq cq = rig.MakeCq();
    Qp qp =
        rig.MakeLoop(rig.MakeCq().number, {{qp::kReceiveType, 1}, {kSharedRing, rmp.number}, {kReceiveCq, cq.number}});
    rig.data[1] = 9;
    for (const size_t offset : {0, 1}) qp.Post(MLX5_OPCODE_SEND, rig.Pointer(offset, 1));
    const uint32_t second = kind == 0 ? 3 : 1;
    CHECK_EQ(cq.CounterAt(1), second);
    CHECK_EQ(rig.data[100 + second], 9);
  }
}

SCENARIO(devx_a_collapsed_cq_has_one_slot_and_another_may_overrun) {
  Rig rig;
  const Cq collapsed = rig.MakeCq({{cq::kCollapsed, 1}, {cq::kIgnoreOverrun, 1}});
  const Cq small = rig.MakeCq({{cq::kLogSize, 1}, {cq::kIgnoreOverrun, 1}});
  Qp qps[] = {rig.MakeLoop(collapsed.number), rig.MakeLoop(small.number)};
  for (uint32_t index = 0; index < 40; ++index) {
    for (Qp& qp : qps) qp.Post(MLX5_OPCODE_NOP);
    CHECK_EQ(collapsed.CounterAt(0), index);
    CHECK_EQ(small.CounterAt(index % 2), index);
    CHECK_EQ(small.entries[index % 2].op_own, index / 2 % 2);
  }
  CHECK_EQ(collapsed.entries[1].op_own, 0xff);
}

// The device looks after every store, as it does under the doorbell trap.
SCENARIO(devx_every_way_of_ringing_runs_the_wqe_on_every_kind_of_uar) {
  for (const uint32_t kind : {MLX5DV_UAR_ALLOC_TYPE_BF, MLX5DV_UAR_ALLOC_TYPE_NC}) {
    Rig rig;
    rig.uar = mlx5dv_devx_alloc_uar(rig.context, kind);
    const Cq cq = rig.MakeCq({{cq::kIgnoreOverrun, 1}});
    Qp qp = rig.MakeLoop(cq.number);
    for (const std::string steps : {"RN", "NRN", "BRN", "RF", "HRF", "RB"}) {
      const uint8_t* wqe = qp.Write(MLX5_OPCODE_NOP, {});
      for (const char step : steps) {
        if (step != 'H' || kind == MLX5DV_UAR_ALLOC_TYPE_BF) qp.Announce(step, wqe);
        Step();
      }
      CHECK_EQ(cq.OpcodeAt(qp.produced - 1), MLX5_CQE_REQ);
    }
    CHECK_EQ(mlx5dv_devx_obj_destroy(qp.handle), 0);
  }
}

SCENARIO(devx_a_wait_holds_its_queue_until_the_completion_with_that_index) {
  Rig rig;
  const Cq watched = rig.MakeCq();
  const Cq cq = rig.MakeCq();
  Qp first = rig.MakeLoop(watched.number);
  Qp companion = rig.MakeLoop(cq.number);
  companion.Post(kWait, {0, 0, 1, watched.number});
  companion.Post(kDump, rig.Pointer(0, 1));
  for (int count = 0; count < 2; ++count) {
    CHECK_EQ(cq.OpcodeAt(0), MLX5_CQE_INVALID);
    first.Post(MLX5_OPCODE_NOP);
  }
  companion.Post(kWait, {0, 0, 0, watched.number});
  for (const uint32_t slot : {0, 1, 2}) CHECK_EQ(cq.OpcodeAt(slot), MLX5_CQE_REQ);
}

SCENARIO(devx_a_ksm_key_joins_equal_pieces) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  Qp qp = rig.MakeLoop(cq.number);
  const Object key = rig.Create(CreateKsmKey(rig, 0x10008));
  std::memcpy(rig.data, "abcd", 4);
  qp.Post(MLX5_OPCODE_RDMA_WRITE, Join({0, 0x10008 + 1022, key.number << 8, 0}, rig.Pointer(0, 4)));
  CHECK_EQ(cq.OpcodeAt(0), MLX5_CQE_REQ);
  CHECK_EQ(std::memcmp(rig.data + 4094, "ab", 2), 0);
  CHECK_EQ(std::memcmp(rig.data + 1024, "cd", 2), 0);
}

SCENARIO(devx_the_event_channel_tells_of_completions_and_of_the_last_wqe) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  const Object rmp = rig.Create(CreateRmp(rig.Allocate(kPage), kLogEntries, rig.pdn));
  Qp qp = rig.MakeLoop(cq.number, {{qp::kReceiveType, 1}, {kSharedRing, rmp.number}, {kReceiveCq, cq.number}});
  auto* completions = Subscribe(rig, cq, 0x00, 11);
  auto* last_wqe = Subscribe(rig, qp, 0x13, 22);
  qp.Post(MLX5_OPCODE_NOP);
  CHECK(!IsReadable(completions->fd));
  // Two armings, each with its sequence number and consumer counter. The second event merges with the unread first.
  for (const uint32_t arming : {1u, 1u << 28 | 2}) {
    cq.record[0] = htobe32(arming & 0xffffff);
    cq.record[1] = htobe32(arming);
    StoreWords(static_cast<uint8_t*>(rig.uar->base_addr) + MLX5_CQ_DOORBELL, {arming, cq.number});
    Step();
    qp.Post(MLX5_OPCODE_NOP);
  }
  CHECK_EQ(NextCookie(completions), 11);
  CHECK(!IsReadable(completions->fd) && !IsReadable(last_wqe->fd));
  CHECK_EQ(Command(0x507).Set(kNumber, qp.number).Modify(qp.handle), 0);
  CHECK_EQ(NextCookie(last_wqe), 22);
}

SCENARIO(devx_fails_a_dump_with_a_bad_key_a_wait_on_no_cq_and_a_message_over_the_qps_limit) {
  Rig rig;
  const Cq cq = rig.MakeCq();
  rig.MakeLoop(cq.number).Post(kDump, rig.Pointer(kPage, 1));
  CHECK_EQ(cq.SyndromeAt(0), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
  rig.MakeLoop(cq.number).Post(kWait, {0, 0, 0, 0x777});
  CHECK_EQ(cq.SyndromeAt(1), MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
  Qp qp = rig.MakeQp(cq.number);
  for (Command command :
       {ResetToInit(qp.number, 1), InitToRtr(qp.number, qp.number, rig.route, false).Set(qp::kLogMaxMessage, 8),
        RtrToRts(qp.number)}) {
    CHECK_EQ(command.Modify(qp.handle), 0);
  }
  for (const uint32_t bytes : {256, 257})
    qp.Post(MLX5_OPCODE_RDMA_WRITE, Join(rig.Target(1024), rig.Pointer(0, bytes)));
  CHECK_EQ(cq.OpcodeAt(2), MLX5_CQE_REQ);
  CHECK_EQ(cq.SyndromeAt(3), MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
}

SCENARIO(slow_devx_leaks_nothing_in_10000_rounds) {
  constexpr int kRounds = 10'000;
  Rig rig;
  const auto round = [&rig] {
    auto* umem = mlx5dv_devx_umem_reg(rig.context, rig.memory, kUmemBytes, 0);
    const auto place = [umem](uint64_t slot) { return Place{umem->umem_id, (slot + 1) * kPage, slot * 64}; };
    const Object cq = rig.Create(rig.CqCommand(place(0)));
    const Object rmp = rig.Create(CreateRmp(place(1), kLogEntries, rig.pdn));
    const Object dct = rig.Create(CreateDct(rig.pdn, cq.number, rmp.number, 1, false));
    const Object rc = rig.Create(rig.QpCommand(place(2), cq.number));
    const Object dci = rig.Create(rig.QpCommand(place(3), cq.number).Set(qp::kService, kDci));
    const Object key = rig.Create(CreateKsmKey(rig, 0));
    for (const Object& qp : {rc, dci}) rig.Connect(qp, rc.number, rig.route);
    CHECK(rig.QpCommand(place(4), 0).Create(rig.context) == nullptr);
    auto* channel = Subscribe(rig, cq, 0x00, 1);
    for (const Object& object : {key, dci, rc, dct, rmp, cq}) CHECK_EQ(mlx5dv_devx_obj_destroy(object.handle), 0);
    mlx5dv_devx_destroy_event_channel(channel);
    CHECK_EQ(mlx5dv_devx_umem_dereg(umem), 0);
  };
  // The key table grows until enough indexes are resting.
  for (int count = 0; count < 1000; ++count) round();
  const size_t descriptors = CountDescriptors();
  const size_t bytes = mallinfo2().uordblks;
  for (int count = 0; count < kRounds; ++count) round();
  CHECK_EQ(CountDescriptors(), descriptors);
  // The smallest block that malloc gives is 32 bytes.
  CHECK(mallinfo2().uordblks < bytes + kRounds);
}
