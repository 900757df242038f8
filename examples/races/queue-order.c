/* Sends data on one queue pair, and the flag that announces it on another. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* for_data = connect_rc(side);
  struct ibv_qp* for_flags = connect_rc(side);
  side->words[DATA] = side->words[FLAG] = NEW;
  post(side, for_data, write_of(DATA));
  if (fixed) await_completion(side, side->send_cq);
  post(side, for_flags, write_of(FLAG));
  if (!fixed) await_completion(side, side->send_cq);
  await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  connect_rc(side);
  connect_rc(side);
  await_change(side, FLAG);
  expect(side->words[DATA] == NEW, "the flag came before the data");
}
