/* Programs that could slip away from the checker, or be harmed by the NIC's own descriptors. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support.h"

enum { DEPTH = 16, BYTES = 64, CROWD = 48, OWN_FILES = 600 };

static uint8_t buffer[2][BYTES];
static struct ibv_pd* pd;
static struct ibv_cq* cq;
static struct ibv_qp* qp;
static uint32_t lkey;

static void set_up(struct ibv_comp_channel* channel) {
  cq = ibv_create_cq(pd->context, 2 * DEPTH, NULL, channel, 0);
  lkey = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE)->lkey;
  qp = create_qp(pd, cq, IBV_QPT_RC, DEPTH);
  connect_rc(qp, lid_of(pd), qp->qp_num);
}

static void send_with(uint32_t key) {
  post_receive(qp, (struct ibv_sge){(uintptr_t)buffer[1], BYTES, lkey}, 0);
  post_send(qp, (struct ibv_sge){(uintptr_t)buffer[0], BYTES, key}, 0);
  for (int side = 0; side < 2; side++) next_completion(cq);
}

/* Sends `count` sound messages, and then a bad one. */
static void go_wrong_after(int count) {
  pd = open_domain();
  set_up(NULL);
  while (count-- > 0) send_with(lkey);
  send_with(0xbad00);
}

static void crowd(void) {
  int* arrivals = shared_memory(sizeof *arrivals);
  for (int child = 0; child < CROWD; child++) {
    if (fork() != 0) continue;
    /* This joins the run. One that is turned away may get no device. */
    ibv_get_device_list(NULL);
    meet(arrivals, CROWD);
    exit(0);
  }
  while (wait(NULL) > 0) continue;
}

/* Keeps the descriptors that verbs gave it, closes the rest past every hook, and fills their numbers with a file. */
static void reuse_descriptors(void) {
  pd = open_domain();
  struct ibv_comp_channel* channel = ibv_create_comp_channel(pd->context);
  set_up(channel);
  for (int number = 3; number < OWN_FILES; number++) {
    if (number != pd->context->cmd_fd && number != pd->context->async_fd && number != channel->fd) {
      syscall(SYS_close, number);
    }
  }
  for (int file = 0; file < OWN_FILES; file++) CHECK(open("mine", O_WRONLY | O_CREAT | O_APPEND, 0600) >= 0);
  CHECK(ibv_req_notify_cq(cq, 0) == 0);
  send_with(lkey);
  CHECK(ibv_destroy_qp(qp) == 0);
  for (int number = 3; number < OWN_FILES; number++) CHECK(fcntl(number, F_GETFD) >= 0);
}

/* The child uses the NIC, and ends this long after its parent. */
static void linger(int milliseconds) {
  int* ready = shared_memory(sizeof *ready);
  if (fork() != 0) return meet(ready, 2);
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  pd = open_domain();
  set_up(NULL);
  meet(ready, 2);
  usleep(1000 * milliseconds);
  send_with(0xbad00);
}

int main(int argc, char** argv) {
  CHECK(argc >= 2);
  if (strcmp(argv[1], "crowd") == 0) crowd();
  if (strcmp(argv[1], "reuse-descriptors") == 0) reuse_descriptors();
  if (strcmp(argv[1], "linger") == 0) linger(atoi(argv[2]));
  if (strncmp(argv[1], "close", strlen("close")) != 0) return 0;

  ibv_free_device_list(ibv_get_device_list(NULL));
  if (strcmp(argv[1], "closefrom") == 0) closefrom(3);
  if (strcmp(argv[1], "close-past-hooks") == 0) syscall(SYS_close_range, 3, UINT_MAX, 0);
  /* Long enough for the checker to see the hang-up. */
  usleep(200000);
  go_wrong_after(atoi(argv[2]));
  return 0;
}
