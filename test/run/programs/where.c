/* Posts a bad WQE in each of the ways that --where must follow. Tests find a line by the word in its comment. */
#define _GNU_SOURCE
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "support.h"

#define APART static __attribute__((noipa))

enum { DEPTH = 16, BYTES = 64, NO_SUCH_KEY = 0xbad00 };

static volatile size_t block_bytes = MLX5_SEND_WQE_BB;
static uint8_t buffer[2][BYTES];
static struct ibv_pd* pd;
static struct ibv_cq* cq;
static struct ibv_qp* qp;
static struct ibv_mr* mr;
static unsigned send_flags;

APART void register_buffer(void) {
  mr = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE); /* register */
  CHECK(mr != NULL);
}

static void new_queue_pair(void) {
  struct ibv_qp_init_attr_ex wanted = {.send_cq = cq,
                                       .recv_cq = cq,
                                       .qp_type = IBV_QPT_RC,
                                       .cap = {DEPTH, DEPTH, 1, 1, 0},
                                       .sq_sig_all = 1,
                                       .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                                       .pd = pd,
                                       .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE};
  qp = ibv_create_qp_ex(pd->context, &wanted);
  CHECK(qp != NULL);
  connect_rc(qp, lid_of(pd), qp->qp_num);
}

APART void write_with_post_send(uint32_t lkey, uint32_t rkey) {
  struct ibv_sge data = {(uintptr_t)buffer[0], BYTES, lkey};
  struct ibv_send_wr request = {.sg_list = &data, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE, .send_flags = send_flags};
  request.wr.rdma.remote_addr = (uintptr_t)buffer[1];
  request.wr.rdma.rkey = rkey;
  struct ibv_send_wr* refused;
  CHECK(ibv_post_send(qp, &request, &refused) == 0); /* post_send */
  next_completion(cq);
}

APART void write_with_batch(void) {
  struct ibv_qp_ex* batch = ibv_qp_to_qp_ex(qp);
  ibv_wr_start(batch);
  batch->wr_flags = IBV_SEND_SIGNALED;
  ibv_wr_rdma_write(batch, mr->rkey, (uintptr_t)buffer[1]);
  ibv_wr_set_sge(batch, NO_SUCH_KEY, (uintptr_t)buffer[0], BYTES);
  CHECK(ibv_wr_complete(batch) == 0); /* wr_complete */
  next_completion(cq);
}

/* Each form of store is another instruction, and an exchange is none that the trap can decode. */
APART void ring(const char* form, void* page, const uint64_t* wqe) {
  typedef uint64_t Vector __attribute__((vector_size(16)));
  if (strcmp(form, "word") == 0) *(volatile uint64_t*)page = *wqe;                /* word */
  if (strcmp(form, "vector") == 0) *(volatile Vector*)page = *(const Vector*)wqe; /* vector */
  for (int half = 0; strcmp(form, "halves") == 0 && half < 2; half++) {
    ((volatile uint32_t*)page)[half] = *wqe >> 32 * half; /* halves */
  }
  if (strcmp(form, "exchange") == 0) __atomic_exchange_n((uint64_t*)page, *wqe, __ATOMIC_SEQ_CST); /* exchange */
  /* The size is hidden from the compiler, so that the C library's own choice of instruction is used. */
  if (strcmp(form, "memcpy") == 0) memcpy(page, wqe, block_bytes); /* memcpy */
}

APART void write_own_ring(const char* form) {
  struct mlx5dv_qp rings = {0};
  struct mlx5dv_cq completions = {0};
  struct mlx5dv_obj objects = {.qp = {qp, &rings}, .cq = {cq, &completions}};
  CHECK(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0);
  uint8_t* wqe = rings.sq.buf;
  mlx5dv_set_ctrl_seg((void*)wqe, 0, MLX5_OPCODE_RDMA_WRITE, 0, qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE, 3, 0, 0);
  *(struct mlx5_wqe_raddr_seg*)(wqe + 16) =
      (struct mlx5_wqe_raddr_seg){htobe64((uintptr_t)buffer[1]), htobe32(mr->rkey), 0};
  mlx5dv_set_data_seg((void*)(wqe + 32), BYTES, NO_SUCH_KEY, (uintptr_t)buffer[0]);
  __sync_synchronize();
  rings.dbrec[MLX5_SND_DBR] = htobe32(1);
  __sync_synchronize();
  ring(form, rings.bf.reg, (uint64_t*)wqe); /* ring */
  const volatile struct mlx5_cqe64* first = completions.buf;
  while (first->op_own >> 4 == MLX5_CQE_INVALID) usleep(50);
}

static void* worker(void* form) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  pthread_setname_np(pthread_self(), "poster");
  printf("%d\n", gettid());
  write_own_ring(form);
  return NULL;
}

static void on_fault(int signal) { _exit(signal); }

/* As UCX does, after the NIC has installed its own handler. */
static void handle_faults(void) {
  static char stack[1 << 14];
  CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
  CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL) == 0);
}

APART void use_old_key(void) {
  const struct ibv_mr old = *mr;
  CHECK(ibv_dereg_mr(mr) == 0); /* deregister */
  register_buffer();
  write_with_post_send(old.lkey, mr->rkey);
}

APART void deregister_in_flight(void) {
  post_receive(qp, (struct ibv_sge){(uintptr_t)buffer[1], BYTES, mr->lkey}, 0);
  register_buffer();
  post_send(qp, (struct ibv_sge){(uintptr_t)buffer[0], BYTES, mr->lkey}, 0);
  CHECK(ibv_dereg_mr(mr) == 0); /* too soon */
  next_completion(cq);
}

/* A plain write has no receive to solicit an event for. */
static void earn_warning(void) {
  send_flags = IBV_SEND_SOLICITED;
  write_with_post_send(mr->lkey, mr->rkey);
}

APART void deliberate_mistake(void) {
  write_with_post_send(NO_SUCH_KEY, mr->rkey);
  new_queue_pair();
}

int main(int argc, char** argv) {
  CHECK(argc >= 2);
  const char* const way = argv[1];
  pd = open_domain();
  cq = ibv_create_cq(pd->context, DEPTH, NULL, NULL, 0);
  register_buffer();
  new_queue_pair();
  pthread_t thread;
  if (strcmp(way, "sound") == 0) write_with_post_send(mr->lkey, mr->rkey);
  if (strcmp(way, "deliberate") == 0 || strcmp(way, "both") == 0) {
    for (int round = 0; round < 3; round++) deliberate_mistake();
  }
  if (strcmp(way, "post_send") == 0 || strcmp(way, "both") == 0) write_with_post_send(NO_SUCH_KEY, mr->rkey); /* main */
  if (strcmp(way, "wr_complete") == 0) write_with_batch();
  if (strcmp(way, "warning") == 0) earn_warning();
  if (strcmp(way, "in-flight") == 0) deregister_in_flight();
  if (strcmp(way, "old-key") == 0) use_old_key();
  if (strcmp(way, "handler") == 0) handle_faults();
  if (strcmp(way, "own-ring") == 0 || strcmp(way, "handler") == 0) write_own_ring(argv[2]);
  if (strcmp(way, "handler") == 0) *(volatile int*)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
  if (strcmp(way, "thread") == 0)
    CHECK(pthread_create(&thread, NULL, worker, argv[2]) == 0 && pthread_join(thread, NULL) == 0);
  puts("went on");
  return 0;
}
