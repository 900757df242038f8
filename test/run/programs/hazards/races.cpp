// Ordering and lifetime. Each case has a bug, and is its own corrected twin without it.
#include <malloc.h>

#include <ctime>
#include <utility>

#include "rig.h"

namespace {

constexpr uint32_t kSlot = 1024;

unsigned FencedUnless(bool bug) { return IBV_SEND_SIGNALED | (bug ? 0 : unsigned{IBV_SEND_FENCE}); }

void PostReceives(End& peer, bool) {
  for (uint32_t slot = 0; slot < 8; ++slot) peer.Receive(slot * kSlot, kSlot);
}

// A message that came after the mistake would be named by another rule.
void AwaitBytes(End& peer, bool) {
  while (__atomic_load_n(peer.buffer + 511, __ATOMIC_ACQUIRE) == 0) usleep(50);
}

void MapAgain(End& end) {
  CHECK(mmap(end.buffer, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        end.buffer);
}

void MapAgainAndRegister(End& end, bool bug) {
  if (!bug) end.Deregister();
  MapAgain(end);
  if (!bug) end.Register();
}

mlx5dv_mkey* PostUmr(End& end) {
  mlx5dv_mkey_init_attr wanted{end.pd, MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT, 4};
  mlx5dv_mkey* key = mlx5dv_create_mkey(&wanted);
  CHECK(key != nullptr);
  ibv_qp_ex* sender = ibv_qp_to_qp_ex(end.qp);
  mlx5dv_qp_ex* own = mlx5dv_qp_ex_from_ibv_qp_ex(sender);
  ibv_sge piece{end.details.address, kSlot, end.mr->lkey};
  ibv_wr_start(sender);
  sender->wr_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED;
  mlx5dv_wr_mr_list(own, key, IBV_ACCESS_LOCAL_WRITE, 1, &piece);
  CHECK(ibv_wr_complete(sender) == 0);
  return key;
}

}  // namespace

CASE(send_after_read) {
  rig.Connect();
  rig.AtPeer(PostReceives);
  rig.end.Post({IBV_WR_RDMA_READ, 0, 16 * kSlot});
  rig.Pause();
  rig.end.Post({IBV_WR_SEND, 256, 0, 512, FencedUnless(rig.bug)});
  CHECK(rig.end.Poll() && rig.end.Poll());
}

CASE(write_after_atomic) {
  rig.Connect();
  rig.end.Post({IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 8});
  // The twin waits, where the others set a fence.
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, kSlot});
  CHECK(rig.end.Poll() && (!rig.bug || rig.end.Poll()));
}

CASE(write_after_copy) {
  rig.Connect();
  End& end = rig.end;
  ibv_qp_ex* sender = ibv_qp_to_qp_ex(end.qp);
  ibv_wr_start(sender);
  sender->wr_flags = 0;
  mlx5dv_wr_memcpy(mlx5dv_qp_ex_from_ibv_qp_ex(sender), end.mr->lkey, end.details.address, end.mr->lkey,
                   end.details.address + kSlot, kSlot);
  CHECK(ibv_wr_complete(sender) == 0);
  rig.Pause();
  end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, FencedUnless(rig.bug)});
  CHECK(end.Poll());
}

// A fence orders only its own queue.
CASE(read_forwarded_on_other_queue) {
  rig.Connect();
  End other = rig.end.OpenSibling();
  rig.end.Post({IBV_WR_RDMA_READ});
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  other.Post({IBV_WR_RDMA_WRITE, 0, kSlot, 512, FencedUnless(false)});
  CHECK(other.Poll() && (!rig.bug || rig.end.Poll()));
}

CASE(write_passes_read) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_READ, 0, 0});
  rig.Pause();
  rig.end.Post({IBV_WR_RDMA_WRITE, kSlot, 256, 512, FencedUnless(rig.bug)});
  CHECK(rig.end.Poll() && rig.end.Poll());
}

// libmlx5 fences the WQE behind a UMR, unless it is a raw one.
CASE(key_behind_umr) {
  rig.Connect();
  End& end = rig.end;
  const mlx5dv_mkey* key = PostUmr(end);
  if (!rig.bug) CHECK(end.Poll());
  rig.Pause();
  struct {
    mlx5_wqe_ctrl_seg control;
    mlx5_wqe_raddr_seg remote;
    mlx5_wqe_data_seg data;
    uint8_t rest[16];
  } wqe{{}, {htobe64(end.peer.address), htobe32(end.peer.rkey), 0}, {htobe32(64), htobe32(key->lkey), 0}, {}};
  mlx5dv_set_ctrl_seg(&wqe.control, 0, MLX5_OPCODE_RDMA_WRITE, 0, end.qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE, 3, 0, 0);
  ibv_qp_ex* sender = ibv_qp_to_qp_ex(end.qp);
  ibv_wr_start(sender);
  mlx5dv_wr_raw_wqe(mlx5dv_qp_ex_from_ibv_qp_ex(sender), &wqe);
  CHECK(ibv_wr_complete(sender) == 0);
  CHECK(end.Poll() && (!rig.bug || end.Poll()));
}

CASE(key_behind_umr_of_other_queue) {
  rig.Connect();
  End other = rig.end.OpenSibling();
  const mlx5dv_mkey* key = PostUmr(rig.end);
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  other.details.address = 0;
  other.Post({IBV_WR_RDMA_WRITE, 0, kSlot, 512, IBV_SEND_SIGNALED, key->lkey});
  CHECK(other.Poll());
}

CASE(source_reused) {
  rig.Connect();
  rig.AtPeer(PostReceives);
  for (uint32_t message = 0; message < 3; ++message) {
    const uint32_t offset = rig.bug ? 0 : message * kSlot;
    std::memset(rig.end.buffer + offset, message + 1, 512);
    rig.end.Post({IBV_WR_SEND, offset});
    rig.Pause();
  }
  CHECK(rig.end.Poll() && rig.end.Poll() && rig.end.Poll());
}

// The first completion says nothing of the second WQE.
CASE(source_changed) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0});
  if (rig.end.direct) CHECK(rig.end.Poll());
  rig.end.Post({IBV_WR_RDMA_WRITE, kSlot, kSlot, 20000});
  if (!rig.end.direct) CHECK(rig.end.Poll());
  rig.Pause();
  rig.end.buffer[rig.bug ? kSlot + 12345 : 0] ^= 0x80;
  CHECK(rig.end.Poll());
}

// Only a later WQE is signalled, and the buffer is not sent again.
CASE(unsignaled_source_changed) {
  rig.Connect();
  rig.AtPeer(PostReceives);
  rig.end.Post({IBV_WR_SEND, 0, 0, 512, 0});
  rig.Pause();
  rig.end.buffer[rig.bug ? 511 : 512] = 1;
  rig.end.Post({IBV_WR_SEND, kSlot});
  CHECK(rig.end.Poll());
}

// To a clock, this work looks just like polling.
CASE(source_changed_after_work) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  for (const clock_t start = clock(); clock() < start + CLOCKS_PER_SEC / 500;) continue;
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.end.buffer[0] = 1;
  if (rig.bug) CHECK(rig.end.Poll());
}

// It would be a stream's end mark, if the WRITE were posted again.
CASE(last_byte_changed) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  rig.Pause();
  rig.end.buffer[rig.bug ? 511 : 512] = 1;
  CHECK(rig.end.Poll());
}

CASE(counter_changed) {
  rig.Connect();
  for (uint8_t count = 1; count <= 3; ++count) {
    rig.end.buffer[0] = count;
    rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, 8, IBV_SEND_SIGNALED | (rig.bug ? 0 : unsigned{IBV_SEND_INLINE})});
    rig.Pause();
  }
  CHECK(rig.end.Poll() && rig.end.Poll() && rig.end.Poll());
}

CASE(reply_taken_for_completion) {
  rig.Connect();
  rig.AtPeer(PostReceives);
  rig.end.Receive(kSlot, kSlot);
  rig.end.Post({IBV_WR_SEND});
  rig.AtPeer([](End& peer, bool) {
    peer.AwaitReceive();
    peer.Post({IBV_WR_SEND});
    CHECK(peer.Poll());
  });
  rig.end.AwaitReceive();
  if (rig.bug) rig.end.buffer[0] = 1;
  CHECK(rig.end.Poll());
  rig.end.buffer[0] = 2;
}

CASE(local_key_deregistered) {
  rig.Connect();
  rig.AtPeer(PostReceives);
  rig.end.Post({IBV_WR_SEND});
  rig.Pause();
  if (rig.bug) rig.end.Deregister();
  rig.end.Poll();
  if (!rig.bug) rig.end.Deregister();
}

CASE(remote_key_deregistered) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  rig.AtPeer([](End& peer, bool) { peer.Deregister(); });
  if (rig.bug) rig.end.Poll();
}

CASE(receive_key_deregistered_under_message) {
  rig.Connect();
  rig.AtPeer(PostReceives);
  rig.end.buffer[511] = 1;
  rig.end.Post({IBV_WR_SEND});
  rig.AtPeer([](End& peer, bool bug) {
    AwaitBytes(peer, bug);
    if (bug) peer.Deregister();
    peer.AwaitReceive();
    if (!bug) peer.Deregister();
  });
  CHECK(rig.end.Poll());
}

CASE(local_buffer_unmapped) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_READ});
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  CHECK(munmap(rig.end.buffer, kBufferBytes) == 0);
  if (rig.bug) rig.end.Poll();
}

CASE(remote_buffer_unmapped) {
  rig.Connect();
  rig.end.buffer[511] = 1;
  rig.end.Post({IBV_WR_RDMA_WRITE});
  if (!rig.bug) CHECK(rig.end.Poll());
  rig.Pause();
  rig.AtPeer(AwaitBytes);
  rig.AtPeer([](End& peer, bool) { CHECK(munmap(peer.buffer, kBufferBytes) == 0); });
  if (rig.bug) rig.end.Poll();
}

CASE(stale_source) {
  rig.Connect();
  MapAgainAndRegister(rig.end, rig.bug);
  rig.end.Post({IBV_WR_RDMA_WRITE});
  CHECK(rig.end.Poll());
}

CASE(stale_shared_source) {
  rig.Connect();
  End& end = rig.end;
  for (int round = 0; round < 2; ++round) {
    const bool registers = round == 0 || !rig.bug;
    if (registers) end.Deregister();
    CHECK(mmap(end.buffer, kBufferBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          end.buffer);
    if (registers) end.Register();
    // Shared memory keeps these pages.
    CHECK(madvise(end.buffer, kBufferBytes, MADV_DONTNEED) == 0);
    end.Post({IBV_WR_RDMA_WRITE});
    CHECK(end.Poll());
  }
}

CASE(stale_target) {
  rig.Connect();
  rig.AtPeer(MapAgainAndRegister);
  rig.end.Post({IBV_WR_RDMA_WRITE});
  CHECK(rig.end.Poll());
}

CASE(stale_receive) {
  rig.Connect();
  rig.AtPeer(MapAgainAndRegister);
  rig.AtPeer(PostReceives);
  rig.end.Post({IBV_WR_SEND});
  CHECK(rig.end.Poll());
  rig.AtPeer([](End& peer, bool) { peer.AwaitReceive(); });
}

// The C library unmaps a large block by itself. The next one then has the same address.
CASE(stale_after_free) {
  constexpr size_t kBytes = 1 << 20;
  rig.Connect();
  End& end = rig.end;
  mallopt(M_MMAP_THRESHOLD, kBytes / 2);
  ibv_mr* cached = nullptr;
  for (int round = 0; round < 2; ++round) {
    end.buffer = static_cast<uint8_t*>(calloc(kBytes, 1));
    if (cached == nullptr || cached->addr != end.buffer) cached = ibv_reg_mr(end.pd, end.buffer, kBytes, kAllAccess);
    end.details.address = reinterpret_cast<uintptr_t>(end.buffer);
    end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, IBV_SEND_SIGNALED, cached->lkey});
    CHECK(end.Poll());
    if (!rig.bug) CHECK(ibv_dereg_mr(std::exchange(cached, nullptr)) == 0);
    free(end.buffer);
  }
}

CASE(old_lkey) {
  rig.Connect();
  const uint32_t old = rig.end.mr->lkey;
  rig.end.Deregister();
  rig.end.Register();
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, IBV_SEND_SIGNALED, rig.bug ? old : 0});
  CHECK(rig.end.Poll() != rig.bug);
}

CASE(old_rkey) {
  rig.Connect();
  const uint32_t old = rig.end.peer.rkey;
  rig.AtPeer([](End& peer, bool) {
    peer.Deregister();
    peer.Register();
  });
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, IBV_SEND_SIGNALED, 0, rig.bug ? old : 0});
  CHECK(rig.end.Poll() != rig.bug);
}
