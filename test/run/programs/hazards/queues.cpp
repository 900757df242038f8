// Rings, doorbells, receives, connections and stalls. Each case has a bug, and is its own corrected twin without it.
#include "rig.h"

namespace {

constexpr uint32_t kSlot = 1024;
constexpr Request kAdd{IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 8};

// Rings for the next slot, and with the bug writes it only afterwards.
void PostLate(Rig& rig) {
  End& end = rig.end;
  if (!rig.bug) end.Write(kAdd, end.producer);
  end.Record(++end.producer);
  end.Ring(end.producer);
  rig.Pause();
  if (rig.bug) end.Write(kAdd, end.producer - 1);
  end.Poll();
}

void SendOne(Rig& rig) {
  rig.end.Post({IBV_WR_SEND, 0, 0, 64});
  rig.end.Poll();
}

void WriteOne(Rig& rig) {
  rig.end.Post({IBV_WR_RDMA_WRITE});
  CHECK(rig.end.Poll());
}

void SendOnRoce(Rig& rig, void (*spoil)(mlx5_wqe_av&)) {
  Settings settings;
  settings.port = 2;
  rig.Connect(settings, settings);
  End& end = rig.end;
  mlx5dv_ah handle{};
  mlx5dv_obj objects{};
  objects.ah = {end.ah, &handle};
  CHECK(mlx5dv_init_obj(&objects, MLX5DV_OBJ_AH) == 0);
  struct {
    mlx5_wqe_ctrl_seg control;
    mlx5_wqe_av vector;
    mlx5_wqe_data_seg data;
  } wqe{{}, *handle.av, {htobe32(64), htobe32(end.mr->lkey), htobe64(end.details.address)}};
  mlx5dv_set_ctrl_seg(&wqe.control, 0, MLX5_OPCODE_SEND, 0, end.qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE, sizeof wqe / 16, 0,
                      0);
  wqe.vector.key.qkey.qkey = htobe32(kQkey);
  wqe.vector.dqp_dct = htobe32(end.peer.qpn | MLX5_EXTENDED_UD_AV);
  if (rig.bug) spoil(wqe.vector);
  std::memcpy(end.Slot(0), &wqe, sizeof wqe);
  end.Record(2);
  end.Ring(1);
  end.Poll();
}

}  // namespace

CASE(slot_never_written) {
  rig.Connect();
  PostLate(rig);
}

CASE(slot_lap_old) {
  rig.Connect();
  while (rig.end.producer < rig.end.rings.sq.wqe_cnt) {
    const bool is_signaled = rig.end.producer == 0 || rig.end.producer == rig.end.rings.sq.wqe_cnt - 1;
    rig.end.Post({kAdd.opcode, 0, 0, 8, SignaledIf(is_signaled)});
  }
  CHECK(rig.end.Poll() && rig.end.Poll());
  PostLate(rig);
}

CASE(slot_changed) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  rig.end.Write({IBV_WR_RDMA_WRITE, kSlot}, 0);
  if (rig.bug) CHECK(rig.end.Poll());
}

CASE(slot_reused) {
  rig.Connect();
  const uint32_t blocks = rig.end.rings.sq.wqe_cnt;
  for (uint32_t posted = 1; posted <= blocks; ++posted) {
    rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, SignaledIf(posted == blocks)});
  }
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  CHECK(rig.end.Poll());
}

CASE(stray_doorbell) {
  rig.Connect();
  rig.end.Write({IBV_WR_RDMA_WRITE}, 0);
  rig.end.Record(1);
  rig.end.Ring(1, rig.bug ? 0x7777 : 0);
  CHECK(rig.end.Poll());
}

CASE(post_not_ready) {
  Settings ours;
  if (rig.bug) ours.state = IBV_QPS_RTR;
  rig.Connect(ours);
  rig.AtPeer([](End& peer, bool) { peer.Receive(0, kSlot); });
  rig.end.Post({IBV_WR_SEND});
  if (!rig.bug) CHECK(rig.end.Poll());
}

CASE(post_in_reset) {
  Settings ours;
  if (rig.bug) ours.state = IBV_QPS_RESET;
  rig.Connect(ours);
  rig.end.Post({IBV_WR_RDMA_WRITE});
  if (!rig.bug) CHECK(rig.end.Poll());
}

// No message comes for the first three, so only the receive itself can show the bug.
CASE(receive_unknown_key) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool bug) { peer.Receive(0, kSlot, bug ? 0xbad00 : 0); });
}

CASE(receive_past_region) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool bug) { peer.Receive(kBufferBytes - kSlot, kSlot + bug); });
}

CASE(receives_overlap) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool bug) {
    for (const uint32_t offset : {0u, kSlot}) peer.Receive(offset, kSlot + (bug ? 40 : 0));
  });
}

CASE(receive_key_deregistered) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool bug) {
    for (const uint32_t offset : {0u, kSlot}) peer.Receive(offset, kSlot);
    if (bug) peer.Deregister();
  });
  SendOne(rig);
  rig.AtPeer([](End& peer, bool bug) {
    peer.AwaitReceive();
    if (!bug) peer.Deregister();
  });
}

CASE(receive_of_no_length) {
  rig.Connect();
  End& end = rig.end;
  const mlx5_wqe_data_seg entry{htobe32(rig.bug ? 0 : kSlot), htobe32(end.mr->lkey), htobe64(end.details.address)};
  std::memcpy(end.rings.rq.buf, &entry, sizeof entry);
  end.rings.dbrec[MLX5_RCV_DBR] = htobe32(1);
}

CASE(receive_record_in_host_order) {
  rig.Connect();
  End& end = rig.end;
  mlx5dv_set_data_seg(static_cast<mlx5_wqe_data_seg*>(end.rings.rq.buf), kSlot, end.mr->lkey, end.details.address);
  end.rings.dbrec[MLX5_RCV_DBR] = rig.bug ? 1 : htobe32(1);
}

CASE(unknown_rkey) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, IBV_SEND_SIGNALED, 0, rig.bug ? 0xbad00u : 0});
  CHECK(rig.end.Poll() != rig.bug);
}

CASE(past_remote_region) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_READ, 0, kBufferBytes - 512 + rig.bug});
  CHECK(rig.end.Poll() != rig.bug);
}

CASE(zero_mac) {
  SendOnRoce(rig, [](mlx5_wqe_av& vector) { std::memset(vector.rmac, 0, sizeof vector.rmac); });
}

CASE(unknown_gid_index) {
  SendOnRoce(rig, [](mlx5_wqe_av& vector) { vector.grh_gid_fl |= htobe32(3 << 20); });
}

CASE(mtus_differ) {
  Settings ours;
  if (rig.bug) ours.mtu = IBV_MTU_4096;
  rig.Connect(ours);
  WriteOne(rig);
}

// The twin's numbers differ in the direction that it never uses.
CASE(psns_differ) {
  Settings ours;
  (rig.bug ? ours.sq_psn : ours.rq_psn) = 99;
  rig.Connect(ours);
  WriteOne(rig);
}

CASE(read_limits_differ) {
  Settings theirs;
  (rig.bug ? theirs.max_dest_rd_atomic : theirs.max_rd_atomic) = 2;
  rig.Connect({}, theirs);
  rig.end.Post({IBV_WR_RDMA_READ});
  CHECK(rig.end.Poll());
}

CASE(exits_while_waiting) {
  rig.Connect();
  rig.end.Post({IBV_WR_SEND});
  usleep(rig.bug ? 100'000 : 0);
  if (rig.bug) exit(0);
  rig.AtPeer([](End& peer, bool) { peer.Receive(0, kSlot); });
  CHECK(rig.end.Poll());
}

CASE(queue_full_of_unsignaled) {
  rig.Connect();
  ibv_send_wr empty{};
  empty.opcode = IBV_WR_RDMA_WRITE;
  ibv_send_wr* refused;
  for (uint32_t posted = 1; ibv_post_send(rig.end.qp, &empty, &refused) == 0; ++posted) {
    empty.send_flags = SignaledIf(!rig.bug && posted == 1);
  }
  if (!rig.bug) CHECK(rig.end.Poll());
}

CASE(waits_long) {
  rig.Connect();
  rig.end.Post({IBV_WR_SEND});
  usleep(rig.bug ? 3'000'000 : 300'000);
  rig.AtPeer([](End& peer, bool) { peer.Receive(0, kSlot); });
  CHECK(rig.end.Poll());
}

CASE(waits_for_ever) {
  rig.Connect();
  rig.end.Post({IBV_WR_SEND});
  rig.end.Poll();
}

CASE(killed_while_waiting) {
  rig.Connect();
  if (!rig.bug) rig.AtPeer([](End& peer, bool) { peer.Receive(0, kSlot); });
  rig.end.Post({IBV_WR_SEND});
  usleep(1'000'000);
  // As abrupt as a signal: no exit handler runs.
  _exit(0);
}
