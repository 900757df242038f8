/* Fills a buffer for the next message as soon as the last has been posted. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  side->words[DATA] = NEW;
  post(side, qp, write_of(DATA));
  if (fixed) await_completion(side, side->send_cq);
  side->words[DATA] = NEW + 1;
  if (!fixed) await_completion(side, side->send_cq);
  meet(side);
}

static void receiver(struct side* side) {
  connect_rc(side);
  meet(side);
  expect(side->words[DATA] == NEW, "the next message's bytes came");
}
