/* Takes a slot of the ring to be free once it has been rung. It is free only when its WQE has completed. */
#include "ring.h"

static void sender(struct side* side) {
  struct ring ring = take_over(side, connect_rc(side));
  volatile struct write_wqe* wqe = begin_write(&ring, DATA);
  wqe->word = NEW;
  ring_doorbell(&ring, wqe);
  if (fixed) await_cqe(&ring);
  wqe->word = 0;
  if (!fixed) await_cqe(&ring);
  meet(side);
}

static void receiver(struct side* side) {
  connect_rc(side);
  meet(side);
  expect(side->words[DATA] == NEW, "the slot was cleared before the card read it");
}
