/* Rings two queue pairs through one register, in either order, before the stepped device has looked. */
#include "../../../../examples/races/ring.h"
#include "nic/wqekit_nic.h"

static void sender(struct side* side) {
  struct ring rings[] = {take_over(side, connect_rc(side)), take_over(side, connect_rc(side))};
  wqekit_nic_configure("mode", "stepped");
  for (int last = 0; last < 2; last++) {
    for (int turn = 0; turn < 2; turn++) {
      struct ring* ring = &rings[turn == 0 ? !last : last];
      ring->qp.bf.reg = rings[0].qp.bf.reg;
      volatile struct write_wqe* wqe = begin_write(ring, FLAG);
      wqe->word = ring->qpn;
      ring_doorbell(ring, wqe);
    }
    expect(wqekit_nic_step(0) == 2, "the two queue pairs do not share a page");
    expect(*(uint64_t*)remote_address(side, FLAG) == rings[last].qpn, "they were not served in the order rung");
  }
}

static void receiver(struct side* side) {
  connect_rc(side);
  connect_rc(side);
}
