/*
 * Writes mlx5 WQEs straight into a send ring, rings the doorbell and reads the CQEs, with no verbs on the data path.
 * Name a bug to plant it. All but the last two are mistakes that public projects have made and fixed.
 *
 *   cc -o own-ring own-ring.c -libverbs -lmlx5
 *   wqekit run --check -- ./own-ring [BUG [TIMEOUT_MS]]
 */
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum bug {
  NONE,
  INLINE_ROUNDING,
  LIMIT_IN_BLOCKS,
  EMPTY_SEGMENT,
  LKEY_BYTE_ORDER,
  RKEY_BYTE_ORDER,
  SHARED_INDEX,
  WIDE_COUNTER,
  NO_WRAP,
  WRONG_RECORD_WORD,
  LATE_RECORD,
  ROOM_IN_WQES,
  NO_DOORBELL,
  NO_CONSUMER_RECORD,
  BUG_COUNT
};

static const char* const bug_names[BUG_COUNT] = {
    "none",         "inline-rounding",   "limit-in-blocks", "empty-segment",     "lkey-byte-order", "rkey-byte-order",
    "shared-index", "wide-counter",      "no-wrap",         "wrong-record-word", "late-record",     "room-in-wqes",
    "no-doorbell",  "no-consumer-record"};

enum {
  OCTOWORD = 16,
  BLOCK = MLX5_SEND_WQE_BB,
  MAX_DS = 63,
  MAX_PIECES = 4,
  PORT = 1,
  SLOT_BYTES = 1024,
  MAX_BATCH = 512,
  /* Enough to take the 16-bit producer counter round once. */
  MESSAGES = 50000
};

/* A message in one piece goes inline if it fits. */
struct shape {
  uint32_t count;
  uint32_t lengths[MAX_PIECES];
};

static const struct shape shapes[] = {{1, {16}}, {1, {1000}}, {3, {32, 32, 32}}, {4, {40, 0, 40, 16}}, {1, {28}}};

static struct {
  uint8_t source[MAX_BATCH][SLOT_BYTES];
  uint8_t target[MAX_BATCH][SLOT_BYTES];
} memory;

static enum bug bug;
static long timeout_ms = 10000;
static struct ibv_mr* mr;
static struct ibv_qp* qp;
static struct mlx5dv_qp rings;
static struct mlx5dv_cq completions;
/* In 64-byte blocks, and in CQEs. */
static uint32_t producer;
static uint32_t consumer;

static void require(bool holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "own-ring: %s\n", otherwise);
  exit(2);
}

static void connect_to_itself(struct ibv_context* context) {
  struct ibv_port_attr port;
  require(ibv_query_port(context, PORT, &port) == 0 && port.lid != 0, "port 1 is not InfiniBand");
  struct ibv_qp_attr attr = {.port_num = PORT,
                             .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                             .path_mtu = port.active_mtu,
                             .dest_qp_num = qp->qp_num,
                             .ah_attr = {.dlid = port.lid, .port_num = PORT},
                             .timeout = 14,
                             .retry_cnt = 7};
  const enum ibv_qp_state states[] = {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS};
  const int masks[] = {
      IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
      IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC};
  for (int step = 0; step < 3; step++) {
    attr.qp_state = states[step];
    require(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[step]) == 0, "ibv_modify_qp failed");
  }
}

static void set_up(void) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  require(devices != NULL && devices[0] != NULL, "there is no device: use `wqekit run`");
  struct ibv_context* context = ibv_open_device(devices[0]);
  ibv_free_device_list(devices);
  require(context != NULL, "ibv_open_device failed");
  struct ibv_pd* pd = ibv_alloc_pd(context);
  struct ibv_cq* cq = ibv_create_cq(context, MAX_BATCH, NULL, NULL, 0);
  require(pd != NULL && cq != NULL, "cannot make a PD and a CQ");
  mr = ibv_reg_mr(pd, &memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
  struct ibv_qp_init_attr wanted = {
      .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = {.max_send_wr = 64, .max_send_sge = MAX_PIECES}};
  qp = ibv_create_qp(pd, &wanted);
  require(mr != NULL && qp != NULL, "cannot make an MR and a QP");
  connect_to_itself(context);
  struct mlx5dv_obj objects = {.qp = {qp, &rings}, .cq = {cq, &completions}};
  require(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0, "mlx5dv_init_obj failed");
}

static uint32_t divide_up(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit; }

static const struct shape* shape_of(uint32_t message) { return &shapes[message % (sizeof shapes / sizeof shapes[0])]; }

static uint32_t length_of(const struct shape* shape) {
  uint32_t length = 0;
  for (uint32_t piece = 0; piece < shape->count; piece++) length += shape->lengths[piece];
  return length;
}

static uint32_t inline_octowords(uint32_t length) {
  const uint32_t header = sizeof(struct mlx5_wqe_inl_data_seg);
  if (bug == INLINE_ROUNDING) return (header + divide_up(length, OCTOWORD) * OCTOWORD) / OCTOWORD;
  return divide_up(header + length, OCTOWORD);
}

static bool fits_in_a_wqe(uint32_t ds) {
  return (bug == LIMIT_IN_BLOCKS ? divide_up(ds * OCTOWORD, BLOCK) : ds) <= MAX_DS;
}

/* Appends the segments that hold or point to the data, and returns the new ds. */
static uint32_t add_data(uint8_t* wqe, uint32_t ds, const struct shape* shape, const uint8_t* data) {
  const uint32_t length = length_of(shape);
  if (shape->count == 1 && fits_in_a_wqe(ds + inline_octowords(length))) {
    const struct mlx5_wqe_inl_data_seg header = {htobe32(MLX5_INLINE_SEG | length)};
    memcpy(wqe + ds * OCTOWORD, &header, sizeof header);
    memcpy(wqe + ds * OCTOWORD + sizeof header, data, length);
    return ds + inline_octowords(length);
  }
  for (uint32_t piece = 0; piece < shape->count; data += shape->lengths[piece++]) {
    /* A byte count of 0 means 2 GiB. */
    if (shape->lengths[piece] == 0 && bug != EMPTY_SEGMENT) continue;
    const struct mlx5_wqe_data_seg pointer = {.byte_count = htobe32(shape->lengths[piece]),
                                              .lkey = bug == LKEY_BYTE_ORDER ? mr->lkey : htobe32(mr->lkey),
                                              .addr = htobe64((uintptr_t)data)};
    memcpy(wqe + ds++ * OCTOWORD, &pointer, sizeof pointer);
  }
  return ds;
}

/* Builds an RDMA write from a slot of the source to the same slot of the target, and returns its size in blocks. */
static uint32_t build_write(uint8_t* wqe, const struct shape* shape, uint32_t slot, uint32_t index) {
  const struct mlx5_wqe_raddr_seg remote = {.raddr = htobe64((uintptr_t)memory.target[slot]),
                                            .rkey = bug == RKEY_BYTE_ORDER ? mr->rkey : htobe32(mr->rkey)};
  memcpy(wqe + OCTOWORD, &remote, sizeof remote);
  const uint32_t ds = add_data(wqe, 2, shape, memory.source[slot]);
  if (bug != WIDE_COUNTER) index &= UINT16_MAX;
  const struct mlx5_wqe_ctrl_seg control = {.opmod_idx_opcode = htobe32(index << 8 | MLX5_OPCODE_RDMA_WRITE),
                                            .qpn_ds = htobe32(qp->qp_num << 8 | ds),
                                            .fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE};
  memcpy(wqe, &control, sizeof control);
  return divide_up(ds * OCTOWORD, BLOCK);
}

static void append_to_ring(const uint8_t* wqe, uint32_t blocks) {
  const uint32_t first = producer % rings.sq.wqe_cnt;
  for (uint32_t block = 0; block < blocks; block++) {
    /* The real bug writes this block past the ring's end. Here it is only lost. */
    if (bug == NO_WRAP && first + block >= rings.sq.wqe_cnt) continue;
    memcpy((uint8_t*)rings.sq.buf + (first + block) % rings.sq.wqe_cnt * BLOCK, wqe + block * BLOCK, BLOCK);
  }
  producer += blocks;
}

/* The order is WQEs, record, doorbell, and each must be visible before the next. */
static void ring_doorbell(uint64_t start_of_last_wqe, uint32_t previous_producer) {
  __sync_synchronize();
  /* A store that is held up leaves the card with the record from before. */
  const uint32_t counter = bug == LATE_RECORD ? previous_producer : producer;
  rings.dbrec[bug == WRONG_RECORD_WORD ? MLX5_RCV_DBR : MLX5_SND_DBR] = htobe32(counter & UINT16_MAX);
  __sync_synchronize();
  if (bug != NO_DOORBELL) *(volatile uint64_t*)rings.bf.reg = start_of_last_wqe;
  __sync_synchronize();
}

/* Fills the empty ring with messages from `first` on, and returns how many went in. */
static uint32_t post_batch(uint32_t first) {
  const uint32_t start = producer;
  uint64_t start_of_last_wqe = 0;
  uint32_t slot = 0;
  for (; slot < MAX_BATCH && first + slot < MESSAGES; slot++) {
    for (uint32_t byte = 0; byte < SLOT_BYTES; byte++) memory.source[slot][byte] = (first + slot + byte) % 255 + 1;
    memset(memory.target[slot], 0, SLOT_BYTES);
    uint8_t wqe[2 * SLOT_BYTES] = {0};
    const uint32_t blocks = build_write(wqe, shape_of(first + slot), slot, bug == SHARED_INDEX ? start : producer);
    const uint32_t taken = bug == ROOM_IN_WQES ? slot + 1 : producer - start + blocks;
    if (taken > rings.sq.wqe_cnt) break;
    append_to_ring(wqe, blocks);
    memcpy(&start_of_last_wqe, wqe, sizeof start_of_last_wqe);
  }
  ring_doorbell(start_of_last_wqe, start);
  return slot;
}

static long now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void await_completion(void) {
  uint8_t* entry = (uint8_t*)completions.buf + consumer % completions.cqe_cnt * completions.cqe_size;
  struct mlx5_cqe64* cqe = (struct mlx5_cqe64*)(entry + completions.cqe_size - sizeof *cqe);
  const uint8_t lap = consumer / completions.cqe_cnt % 2;
  for (const long deadline = now_ms() + timeout_ms;; sched_yield()) {
    const uint8_t op_own = __atomic_load_n(&cqe->op_own, __ATOMIC_ACQUIRE);
    if (op_own >> 4 != MLX5_CQE_INVALID && (op_own & MLX5_CQE_OWNER_MASK) == lap) break;
    require(now_ms() < deadline, "no completion came");
  }
  require(mlx5dv_get_cqe_opcode(cqe) == MLX5_CQE_REQ, "a write failed");
  consumer++;
  if (bug != NO_CONSUMER_RECORD) completions.dbrec[0] = htobe32(consumer & 0xffffff);
}

int main(int argc, char** argv) {
  while (argc > 1 && bug < BUG_COUNT && strcmp(argv[1], bug_names[bug]) != 0) bug++;
  if (bug == BUG_COUNT) {
    fprintf(stderr, "usage: own-ring [BUG [TIMEOUT_MS]], where BUG is one of:\n");
    for (int known = 0; known < BUG_COUNT; known++) fprintf(stderr, "  %s\n", bug_names[known]);
    return 2;
  }
  if (argc > 2) timeout_ms = atol(argv[2]);
  set_up();
  for (uint32_t message = 0; message < MESSAGES;) {
    const uint32_t posted = post_batch(message);
    for (uint32_t slot = 0; slot < posted; slot++, message++) {
      await_completion();
      require(memcmp(memory.target[slot], memory.source[slot], length_of(shape_of(message))) == 0, "wrong bytes came");
    }
  }
  printf("%d writes arrived\n", MESSAGES);
  return 0;
}
