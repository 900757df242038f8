/* Polls a message's last word without asking ibv_query_qp_data_in_order. It needs `--byte-order`. */
#include "sides.h"

static void sender(struct side* side) {
  struct ibv_qp* qp = connect_rc(side);
  for (int word = 0; word < WORD_COUNT; word++) side->words[word] = NEW;
  struct request message = write_of(MESSAGE);
  message.words = WORD_COUNT - MESSAGE;
  post(side, qp, message);
  post(side, qp, write_of(FLAG));
  for (int request = 0; request < 2; request++) await_completion(side, side->send_cq);
}

static void receiver(struct side* side) {
  connect_rc(side);
  await_change(side, fixed ? FLAG : WORD_COUNT - 1);
  /* The bytes of one copy can be seen in any order for an instant, even on the in-order device. */
  usleep(1000);
  expect(side->words[MESSAGE] == NEW, "the message's end came before its start");
}
