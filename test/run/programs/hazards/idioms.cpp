// Correct code that looks like a race. The comments name programs that do the same.
#include <thread>

#include "rig.h"

namespace {

constexpr uint32_t kSlot = 1024;

void PollAll(End& end, int count) {
  while (count-- > 0) CHECK(end.Poll());
}

void Reply(End& peer, bool) {
  peer.AwaitReceive();
  std::memset(peer.buffer, 9, kSlot);
  peer.Post({IBV_WR_SEND});
  CHECK(peer.Poll());
}

}  // namespace

// perftest's bandwidth tests.
CASE(one_buffer_for_all) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool) {
    for (int count = 0; count < 4; ++count) peer.Receive(0, kSlot);
  });
  for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
    for (int count = 0; count < 4; ++count) rig.end.Post({opcode});
    PollAll(rig.end, 4);
  }
}

// ibv_rc_pingpong.
CASE(send_and_receive_share_a_buffer) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool) { peer.Receive(0, kSlot); });
  rig.end.Receive(0, kSlot);
  rig.end.Post({IBV_WR_SEND});
  rig.AtPeer(Reply);
  rig.end.AwaitReceive();
  CHECK(rig.end.buffer[100] == 9 && rig.end.Poll());
}

// UCX's UD transport frees a datagram when the peer acknowledges it. Nothing is ever sent twice there.
CASE(datagram_reused_after_reply) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool) { peer.Receive(0, kSlot); });
  rig.end.Receive(kSlot, kSlot);
  rig.end.Post({IBV_WR_SEND, 0, 0, 512, 0});
  rig.AtPeer(Reply);
  rig.end.AwaitReceive();
  rig.end.buffer[0] = 1;
  rig.end.Post({IBV_WR_SEND});
  CHECK(rig.end.Poll());
}

// ib_write_lat.
CASE(poll_the_last_byte) {
  rig.Connect();
  for (uint8_t round = 1; round < 4; ++round) {
    rig.end.buffer[511] = round;
    rig.end.Post({IBV_WR_RDMA_WRITE});
    rig.AtPeer([](End& peer, bool) {
      while (__atomic_exchange_n(peer.buffer + 511, 0, __ATOMIC_ACQUIRE) == 0) usleep(50);
    });
    CHECK(rig.end.Poll());
  }
}

// UCX and NVSHMEM.
CASE(later_completion_retires_earlier) {
  rig.Connect();
  for (int round = 0; round < 3; ++round) {
    std::memset(rig.end.buffer, round, 4 * kSlot);
    for (uint32_t slot = 0; slot < 4; ++slot) {
      rig.end.Post({IBV_WR_RDMA_WRITE, slot * kSlot, slot * kSlot, kSlot, SignaledIf(slot == 3)});
    }
    CHECK(rig.end.Poll());
  }
  rig.end.Deregister();
}

CASE(inline_source_reused_at_once) {
  rig.Connect();
  for (int round = 0; round < 3; ++round) {
    std::memset(rig.end.buffer, round, 32);
    rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, 32, IBV_SEND_SIGNALED | IBV_SEND_INLINE});
  }
  rig.end.Deregister();
  PollAll(rig.end, 3);
}

// GPUNetIO's put_signal, and DeepEP.
CASE(write_then_flag) {
  rig.Connect();
  for (uint32_t round = 0; round < 3; ++round) {
    rig.end.Post({IBV_WR_RDMA_WRITE, kSlot, kSlot * (round + 1), kSlot, 0});
    rig.end.Post({IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 8});
  }
  PollAll(rig.end, 3);
}

// rocSHMEM.
CASE(atomics_on_one_word) {
  rig.Connect();
  for (int count = 0; count < 4; ++count) rig.end.Post({IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 0, 8});
  PollAll(rig.end, 4);
}

// UCX and NCCL.
CASE(relaxed_data_and_strict_flag) {
  rig.Connect();
  const uint32_t strict = rig.end.peer.rkey;
  rig.AtPeer([](End& peer, bool) {
    peer.details.rkey = ibv_reg_mr(peer.pd, peer.buffer, kBufferBytes, kAllAccess | IBV_ACCESS_RELAXED_ORDERING)->rkey;
  });
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, kSlot, 0});
  rig.end.Post({IBV_WR_RDMA_WRITE, kSlot, kSlot - 8, 8, IBV_SEND_SIGNALED, 0, strict});
  CHECK(rig.end.Poll());
}

// NCCL. The receive tells the target that it may let go, whether or not the sender has polled.
CASE(write_then_immediate) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool) { peer.Receive(8 * kSlot, kSlot); });
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, kSlot, 0});
  rig.end.Post({IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0, 0});
  rig.AtPeer([](End& peer, bool) {
    peer.AwaitReceive();
    peer.Deregister();
  });
  CHECK(rig.end.Poll());
}

// GPUNetIO and UCX's gdaki ring, store the record, and ring again.
CASE(early_repeated_and_stale_doorbells) {
  rig.Connect();
  End& end = rig.end;
  for (uint32_t counter = 1; counter <= 3; ++counter) {
    end.Write({IBV_WR_RDMA_WRITE}, counter - 1);
    end.Ring(counter);
    rig.Pause();
    end.Record(counter);
    end.Ring(counter);
    end.Ring(counter);
    CHECK(end.Poll());
    end.Ring(1);
  }
}

// NVSHMEM and DeepEP.
CASE(written_out_of_order_and_left_unrung) {
  rig.Connect();
  End& end = rig.end;
  for (const uint32_t counter : {3, 1, 0, 5}) std::thread([&] { end.Write({IBV_WR_RDMA_WRITE}, counter); }).join();
  end.Record(2);
  end.Ring(2);
  end.Write({IBV_WR_RDMA_READ}, 3);
  PollAll(end, 2);
}

// GPU libraries never store the consumer record, and others store it after they have reused the buffer.
CASE(consumer_record_left_alone) {
  rig.Connect();
  uint32_t elsewhere;
  rig.end.completions.dbrec = &elsewhere;
  for (int round = 0; round < 3; ++round) {
    rig.end.Post({IBV_WR_RDMA_READ});
    CHECK(rig.end.Poll());
    rig.end.buffer[0] ^= 1;
    rig.end.Post({IBV_WR_RDMA_WRITE});
    CHECK(rig.end.Poll());
  }
  rig.end.Deregister();
}

// Short demonstrations of a ring do not loop.
CASE(poll_once_after_a_sleep) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  usleep(20'000);
  CHECK(rig.end.PollRingOnce() == true);
}

// V8 does this to all of a WebAssembly memory that grows.
CASE(ring_made_writable_again) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  CHECK(mprotect(rig.end.completions.buf, 1, PROT_READ | PROT_WRITE) == 0 && rig.end.Poll());
}

// perftest on UD lets each routing header lie over the buffer before, and goes round a few buffers.
CASE(receives_that_nobody_reads) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool) {
    for (uint32_t count = 0; count < 8; ++count) peer.Receive(count % 4 * kSlot, kSlot + 40);
  });
  rig.end.Post({IBV_WR_SEND});
  CHECK(rig.end.Poll());
}

// ucx_perftest marks the end of its stream in the one buffer, which is still being sent.
CASE(end_mark_in_a_stream) {
  rig.Connect();
  for (int count = 0; count < 5; ++count) {
    rig.end.buffer[0] = count == 4;
    rig.end.Post({IBV_WR_RDMA_WRITE});
  }
  PollAll(rig.end, 5);
}

// It may set the mark while most of the stream still waits in a queue of its own.
CASE(end_mark_ahead_of_a_stream) {
  rig.Connect();
  rig.end.Post({IBV_WR_RDMA_WRITE});
  rig.end.buffer[511] = 1;
  CHECK(rig.end.Poll());
  rig.end.Post({IBV_WR_RDMA_WRITE});
  CHECK(rig.end.Poll());
}

CASE(target_thread_sees_the_flag) {
  rig.Connect();
  rig.end.buffer[kSlot] = 1;
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, kSlot, 0});
  rig.end.Post({IBV_WR_RDMA_WRITE, kSlot, kSlot, 8});
  std::thread([&] {
    rig.AtPeer([](End& peer, bool) {
      while (__atomic_load_n(peer.buffer + kSlot, __ATOMIC_ACQUIRE) == 0) usleep(50);
      peer.Deregister();
    });
  }).join();
  CHECK(rig.end.Poll());
}

// Many examples end so: nobody is left to mind if the card now fails.
CASE(shut_down_after_the_last_reply) {
  rig.Connect();
  rig.AtPeer([](End& peer, bool) { peer.Receive(0, kSlot); });
  rig.end.Receive(kSlot, kSlot);
  rig.end.Post({IBV_WR_SEND, 0, 0, 512, 0});
  rig.AtPeer(Reply);
  rig.end.AwaitReceive();
  rig.end.Deregister();
  CHECK(ibv_destroy_qp(rig.end.qp) == 0);
}

CASE(another_thread_polls) {
  rig.Connect();
  for (int round = 0; round < 20; ++round) {
    std::thread poller([&] { CHECK(rig.end.Poll()); });
    std::memset(rig.end.buffer, round, kSlot);
    rig.end.Post({IBV_WR_RDMA_WRITE});
    poller.join();
  }
}

// A program may send what it never set, and may shut down with WQEs that will never complete.
CASE(shut_down_with_unsignaled_work) {
  rig.Connect();
  End& end = rig.end;
  end.buffer = static_cast<uint8_t*>(malloc(kBufferBytes));
  end.Register();
  end.Post({IBV_WR_RDMA_WRITE});
  CHECK(end.Poll());
  end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, 0});
  CHECK(ibv_destroy_qp(end.qp) == 0);
  end.Deregister();
  free(end.buffer);
}

CASE(device_closed_with_unsignaled_work) {
  rig.Connect();
  rig.end.Register();
  rig.end.Post({IBV_WR_RDMA_WRITE, 0, 0, 512, 0});
  CHECK(ibv_close_device(rig.end.pd->context) == 0);
}
