/* Rings the doorbell before the WQE's body is stored. A card that is quick enough sends what was in the slot before. */
#include "ring.h"

static void sender(struct side* side) {
  struct ring ring = take_over(side, connect_rc(side));
  volatile struct write_wqe* wqe = begin_write(&ring, DATA);
  if (fixed) wqe->word = NEW;
  ring_doorbell(&ring, wqe);
  if (!fixed) wqe->word = NEW;
  await_cqe(&ring);
  meet(side);
}

static void receiver(struct side* side) {
  connect_rc(side);
  meet(side);
  expect(side->words[DATA] == NEW, "the write had no body");
}
