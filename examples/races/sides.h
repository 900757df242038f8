/*
 * What the racy programs share. Each has a sender and a receiver, which are two threads or two processes, and is named
 * for the liberty of the hostile schedule that exposes its mistake.
 *
 *   cc -pthread -o queue-order queue-order.c -libverbs -lmlx5 -lefa
 *   wqekit run --explore 8 -- ./queue-order racy|fixed [processes]
 */
#pragma once

#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Of each queue. */
#ifndef DEPTH
#define DEPTH 2
#endif

enum { PORT = 1, TIMEOUT_SECONDS = 20, OLD = 1, NEW = 2 };
enum { ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ };
/* The words of each side's registered memory. All start as OLD. */
enum word { DATA, FLAG, COPY, MESSAGE, WORD_COUNT = MESSAGE + 8 };

struct side {
  int socket;
  struct ibv_context* context;
  struct ibv_pd* pd;
  struct ibv_cq* send_cq;
  struct ibv_cq* receive_cq;
  struct ibv_mr* mr;
  volatile uint64_t words[WORD_COUNT];
  struct identity {
    uint64_t address;
    uint32_t rkey;
    uint16_t lid;
  } peer;
};

/* Whether to leave the mistake out. */
static bool fixed;

static void sender(struct side* side);
static void receiver(struct side* side);

static inline void expect(bool holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "%s\n", otherwise);
  exit(1);
}

/* Swaps bytes with the other side, past the card. */
static inline void exchange(struct side* side, const void* ours, void* theirs, ssize_t bytes) {
  expect(
      send(side->socket, ours, bytes, MSG_NOSIGNAL) == bytes && recv(side->socket, theirs, bytes, MSG_WAITALL) == bytes,
      "the other side has gone");
}

static inline uint32_t exchange_number(struct side* side, uint32_t number) {
  exchange(side, &number, &number, sizeof number);
  return number;
}

/* Waits for the other side to get here too. */
static inline void meet(struct side* side) { exchange_number(side, 0); }

static inline void nap(struct side* side, time_t since) {
  char byte;
  expect(recv(side->socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) != 0, "the other side has gone");
  expect(time(NULL) < since + TIMEOUT_SECONDS, "nothing came");
  usleep(1000);
}

static inline void await_change(struct side* side, enum word word) {
  for (const time_t since = time(NULL); side->words[word] == OLD;) nap(side, since);
}

static inline void await_completion(struct side* side, struct ibv_cq* cq) {
  struct ibv_wc completion;
  for (const time_t since = time(NULL); ibv_poll_cq(cq, 1, &completion) == 0;) nap(side, since);
  expect(completion.status == IBV_WC_SUCCESS, ibv_wc_status_str(completion.status));
}

static inline struct ibv_mr* register_words(struct side* side, int access) {
  struct ibv_mr* mr = ibv_reg_mr(side->pd, (void*)side->words, sizeof side->words, access);
  expect(mr != NULL, "ibv_reg_mr failed");
  return mr;
}

static inline void modify(struct ibv_qp* qp, enum ibv_qp_state state, struct ibv_qp_attr attr, int mask) {
  attr.qp_state = state;
  expect(qp != NULL && ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask) == 0, "cannot set a queue pair up");
}

static inline struct ibv_qp_attr path_to_peer(struct side* side) {
  return (struct ibv_qp_attr){.port_num = PORT,
                              .qp_access_flags = ACCESS,
                              .path_mtu = IBV_MTU_1024,
                              .ah_attr = {.dlid = side->peer.lid, .port_num = PORT},
                              .max_rd_atomic = 1,
                              .max_dest_rd_atomic = 1,
                              .min_rnr_timer = 12,
                              .timeout = 14,
                              .retry_cnt = 7,
                              .rnr_retry = 7};
}

enum {
  INIT_MASK = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
  RTR_MASK = IBV_QP_AV | IBV_QP_PATH_MTU,
  RTS_MASK = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC
};

/* Both sides call it, and each gets its end of an RC connection. */
static inline struct ibv_qp* connect_rc(struct side* side) {
  struct ibv_qp_init_attr wanted = {
      .send_cq = side->send_cq, .recv_cq = side->receive_cq, .qp_type = IBV_QPT_RC, .cap = {DEPTH, DEPTH, 1, 1, 8}};
  struct ibv_qp* qp = ibv_create_qp(side->pd, &wanted);
  struct ibv_qp_attr attr = path_to_peer(side);
  modify(qp, IBV_QPS_INIT, attr, INIT_MASK | IBV_QP_ACCESS_FLAGS);
  attr.dest_qp_num = exchange_number(side, qp->qp_num);
  modify(qp, IBV_QPS_RTR, attr,
         RTR_MASK | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  modify(qp, IBV_QPS_RTS, attr, RTS_MASK);
  meet(side);
  return qp;
}

static inline uint64_t remote_address(struct side* side, enum word word) {
  return side->peer.address + word * sizeof(uint64_t);
}

/* A signalled request. By default it moves one word, with the keys of the two sides' `mr`. */
struct request {
  enum ibv_wr_opcode opcode;
  enum word local, remote;
  uint32_t words, lkey, rkey;
  unsigned flags;
};

static inline void post(struct side* side, struct ibv_qp* qp, struct request request) {
  struct ibv_sge data = {(uintptr_t)&side->words[request.local], (request.words ?: 1) * sizeof(uint64_t),
                         request.lkey ?: side->mr->lkey};
  struct ibv_send_wr wr = {.opcode = request.opcode,
                           .sg_list = &data,
                           .num_sge = 1,
                           .send_flags = IBV_SEND_SIGNALED | request.flags,
                           .wr.rdma = {remote_address(side, request.remote), request.rkey ?: side->peer.rkey}};
  struct ibv_send_wr* refused;
  expect(ibv_post_send(qp, &wr, &refused) == 0, "the send queue is full");
}

static inline struct request write_of(enum word word) {
  return (struct request){.opcode = IBV_WR_RDMA_WRITE, .local = word, .remote = word};
}

static inline void post_receive(struct side* side, struct ibv_qp* qp, enum word word) {
  struct ibv_sge data = {(uintptr_t)&side->words[word], sizeof(uint64_t), side->mr->lkey};
  struct ibv_recv_wr wr = {.sg_list = &data, .num_sge = 1};
  struct ibv_recv_wr* refused;
  expect(ibv_post_recv(qp, &wr, &refused) == 0, "the receive queue is full");
}

static void play(struct side* side, void (*role)(struct side*)) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  expect(devices != NULL && devices[0] != NULL, "there is no device: use `wqekit run`");
  side->context = ibv_open_device(devices[0]);
  ibv_free_device_list(devices);
  expect(side->context != NULL, "ibv_open_device failed");
  side->pd = ibv_alloc_pd(side->context);
  side->send_cq = ibv_create_cq(side->context, 64, NULL, NULL, 0);
  side->receive_cq = ibv_create_cq(side->context, 64, NULL, NULL, 0);
  struct ibv_port_attr port;
  expect(side->pd && side->send_cq && side->receive_cq && ibv_query_port(side->context, PORT, &port) == 0,
         "cannot set the device up");
  for (int word = 0; word < WORD_COUNT; word++) side->words[word] = OLD;
  side->mr = register_words(side, ACCESS);
  const struct identity own = {(uintptr_t)side->words, side->mr->rkey, port.lid};
  exchange(side, &own, &side->peer, sizeof own);
  role(side);
  meet(side);
}

static void* play_receiver(void* side) {
  play(side, receiver);
  return NULL;
}

int main(int argc, char** argv) {
  fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
  const bool forks = argc == 3 && strcmp(argv[2], "processes") == 0;
  if (argc != 2 + forks || (!fixed && strcmp(argv[1], "racy") != 0)) {
    fprintf(stderr, "usage: %s racy|fixed [processes]\n", argv[0]);
    return 2;
  }
  int sockets[2];
  expect(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "socketpair failed");
  static struct side sides[2];
  sides[0].socket = sockets[0];
  sides[1].socket = sockets[1];
  if (!forks) {
    pthread_t thread;
    expect(pthread_create(&thread, NULL, play_receiver, &sides[1]) == 0, "pthread_create failed");
    play(&sides[0], sender);
    return pthread_join(thread, NULL);
  }
  const pid_t child = fork();
  expect(child >= 0, "fork failed");
  const int own = child == 0;
  close(sockets[!own]);
  play(&sides[own], own ? receiver : sender);
  int status = 0;
  if (child != 0) waitpid(child, &status, 0);
  return status != 0;
}
