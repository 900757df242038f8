/* Writes data and then its flag, both through a key with relaxed ordering. The flag needs a strict key. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  struct request data = write_of(DATA);
  struct request flag = write_of(FLAG);
  data.rkey = exchange_number(side, 0);
  if (!fixed) flag.rkey = data.rkey;
  side->words[DATA] = side->words[FLAG] = NEW;
  post(side, qp, data);
  post(side, qp, flag);
  for (int request = 0; request < 2; request++) await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  connect_rc(side);
  exchange_number(side, register_words(side, ACCESS | IBV_ACCESS_RELAXED_ORDERING)->rkey);
  await_change(side, FLAG);
  expect(side->words[DATA] == NEW, "the flag came before the data");
}
