/*
 * mesh MESSAGES [kill]: eight processes each send every other that many messages, and check each byte and the order.
 * With `kill`, the first process dies of SIGKILL when it is a quarter through. Each survivor prints a line of JSON.
 */
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#include "support.h"

/* Every LARGE_EVERY-th message is too large to cross the link in one piece. */
enum { PROCESSES = 8, DEPTH = 32, MAX_WORDS = 9000, LARGE_EVERY = 1009, VICTIM = 0 };

static struct {
  uint16_t lids[PROCESSES];
  uint32_t qpns[PROCESSES][PROCESSES];
  int created, connected, finished;
} * board;

static struct {
  struct ibv_qp* qp;
  uint32_t posted, sent, received, receives_posted, flushed;
  enum ibv_wc_status failure;
} peers[PROCESSES];

static uint64_t buffers[PROCESSES][2][DEPTH][MAX_WORDS];
static uint32_t lkey, messages;
static int self;
static bool kills;

static uint32_t words_in(uint32_t number) {
  return number % LARGE_EVERY == LARGE_EVERY - 1 ? MAX_WORDS : 1 + number % 37;
}

static uint64_t word_of(int from, int to, uint32_t number, uint32_t place) {
  return ((uint64_t)from << 56 | (uint64_t)to << 48 | (uint64_t)place << 32 | number) * 0x9e3779b97f4a7c15;
}

static void keep_posting(int other) {
  /* The victim takes only half, so that every survivor still has something to send it. */
  const uint32_t wanted = kills && self == VICTIM ? messages / 2 : messages;
  for (; peers[other].failure == IBV_WC_SUCCESS && peers[other].receives_posted < wanted &&
         peers[other].receives_posted - peers[other].received < DEPTH;) {
    const uint64_t* words = buffers[other][1][peers[other].receives_posted++ % DEPTH];
    post_receive(peers[other].qp, (struct ibv_sge){(uintptr_t)words, MAX_WORDS * sizeof *words, lkey}, 2 * other + 1);
  }
  while (peers[other].failure == IBV_WC_SUCCESS && peers[other].posted < messages &&
         peers[other].posted - peers[other].sent < DEPTH) {
    const uint32_t number = peers[other].posted++;
    uint64_t* words = buffers[other][0][number % DEPTH];
    for (uint32_t place = 0; place < words_in(number); place++) words[place] = word_of(self, other, number, place);
    post_send(peers[other].qp, (struct ibv_sge){(uintptr_t)words, words_in(number) * sizeof *words, lkey}, 2 * other);
  }
}

static void take(const struct ibv_wc* completion) {
  const int other = completion->wr_id / 2;
  const bool is_receive = completion->wr_id % 2;
  if (completion->status == IBV_WC_WR_FLUSH_ERR) {
    peers[other].flushed++;
  } else if (completion->status != IBV_WC_SUCCESS) {
    CHECK(kills && other == VICTIM && !is_receive && peers[other].failure == IBV_WC_SUCCESS);
    peers[other].failure = completion->status;
  } else if (is_receive) {
    const uint32_t number = peers[other].received++;
    const uint64_t* words = buffers[other][1][number % DEPTH];
    CHECK(completion->byte_len == words_in(number) * sizeof *words);
    for (uint32_t place = 0; place < words_in(number); place++)
      CHECK(words[place] == word_of(other, self, number, place));
  } else {
    peers[other].sent++;
  }
}

/* After a failure, all else that was posted must have been flushed. */
static bool is_done_with(int other) {
  const uint32_t owed = peers[other].posted - peers[other].sent + peers[other].receives_posted - peers[other].received;
  if (peers[other].failure != IBV_WC_SUCCESS) return peers[other].flushed + 1 == owed;
  return peers[other].sent == messages && peers[other].received == messages;
}

static struct ibv_cq* connect_to_all(void) {
  struct ibv_pd* pd = open_domain();
  struct ibv_cq* cq = ibv_create_cq(pd->context, 2 * PROCESSES * DEPTH, NULL, NULL, 0);
  lkey = ibv_reg_mr(pd, buffers, sizeof buffers, IBV_ACCESS_LOCAL_WRITE)->lkey;
  board->lids[self] = lid_of(pd);
  for (int other = 0; other < PROCESSES; other++) {
    peers[other].qp = create_qp(pd, cq, IBV_QPT_RC, DEPTH);
    board->qpns[self][other] = peers[other].qp->qp_num;
  }
  meet(&board->created, PROCESSES);
  for (int other = 0; other < PROCESSES; other++)
    connect_rc(peers[other].qp, board->lids[other], board->qpns[other][self]);
  meet(&board->connected, PROCESSES);
  return cq;
}

static void talk(void) {
  struct ibv_cq* cq = connect_to_all();
  uint32_t received = 0;
  for (bool done = false; !done;) {
    struct ibv_wc completions[DEPTH];
    const int count = ibv_poll_cq(cq, DEPTH, completions);
    for (int index = 0; index < count; index++) take(&completions[index]);
    if (count == 0) usleep(50);
    done = true;
    received = 0;
    for (int other = 0; other < PROCESSES; other++) {
      if (other == self) continue;
      keep_posting(other);
      done &= is_done_with(other);
      received += peers[other].received;
    }
    if (kills && self == VICTIM && received >= (PROCESSES - 1) * messages / 4) raise(SIGKILL);
  }
  printf("{\"lid\":%d,\"fromVictim\":%u,\"fromOthers\":%u,\"failure\":\"%s\",\"flushed\":%u}\n", board->lids[self],
         peers[VICTIM].received, received - peers[VICTIM].received, ibv_wc_status_str(peers[VICTIM].failure),
         peers[VICTIM].flushed);
  meet(&board->finished, PROCESSES - kills);
}

int main(int argc, char** argv) {
  CHECK(argc >= 2);
  messages = atoi(argv[1]);
  kills = argc > 2;
  board = shared_memory(sizeof *board);
  /* The children must get addresses of their own even so. */
  open_domain();
  for (self = 0; self < PROCESSES; self++) {
    if (fork() != 0) continue;
    talk();
    return 0;
  }
  int killed = 0;
  for (int status; wait(&status) > 0;) {
    killed += WIFSIGNALED(status);
    CHECK(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 0);
  }
  CHECK(killed == kills);
  return 0;
}
