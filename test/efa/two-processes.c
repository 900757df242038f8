// A program that knows only libefa. It forks, and the child sends to the parent and reads from it over SRD. Like many
// real programs it assumes that messages arrive in order, and exits with 1 when they do not.
#include <infiniband/efadv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMessages = 64, kMessageBytes = 4096, kReadBytes = 3 << 20, kQkey = 0x1234, kTimeoutSeconds = 50, kBroken = 9 };

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(kBroken)))

static struct {
  uint8_t messages[kMessages][kMessageBytes];
  uint8_t readable[kReadBytes];
} memory;

struct details {
  union ibv_gid gid;
  uint32_t qpn;
  uint32_t rkey;
};

static struct ibv_cq* cq;
static struct ibv_qp* qp;
static struct ibv_mr* mr;

static uint8_t byte_of(size_t stream, size_t offset) { return (uint8_t)(stream + offset * 7 + (offset >> 11)); }

static struct details open_endpoint(void) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  while (devices && *devices && strcmp(ibv_get_device_name(*devices), "efa_soft0") != 0) devices++;
  REQUIRE(devices && *devices);
  struct ibv_context* context = ibv_open_device(*devices);
  REQUIRE(context);
  struct ibv_pd* pd = ibv_alloc_pd(context);
  REQUIRE(pd && (cq = ibv_create_cq(context, 2 * kMessages, NULL, NULL, 0)));
  REQUIRE((mr = ibv_reg_mr(pd, &memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ)));
  struct ibv_qp_init_attr_ex init = {
      .send_cq = cq,
      .recv_cq = cq,
      .cap = {kMessages, kMessages, 1, 1, 0},
      .qp_type = IBV_QPT_DRIVER,
      .sq_sig_all = 1,
      .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
      .pd = pd,
      .send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_READ,
  };
  struct efadv_qp_init_attr efa = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
  REQUIRE((qp = efadv_create_qp_ex(context, &init, &efa, sizeof efa)));

  struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_INIT, .qkey = kQkey, .port_num = 1};
  REQUIRE(!ibv_modify_qp(qp, &attributes, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
  attributes.qp_state = IBV_QPS_RTR;
  REQUIRE(!ibv_modify_qp(qp, &attributes, IBV_QP_STATE));
  attributes.qp_state = IBV_QPS_RTS;
  REQUIRE(!ibv_modify_qp(qp, &attributes, IBV_QP_STATE | IBV_QP_SQ_PSN));
  struct details own = {.qpn = qp->qp_num, .rkey = mr->rkey};
  REQUIRE(!ibv_query_gid(context, 1, 0, &own.gid));
  return own;
}

static struct ibv_wc next_completion(void) {
  struct ibv_wc completion;
  int count;
  while ((count = ibv_poll_cq(cq, 1, &completion)) == 0) usleep(100);
  REQUIRE(count == 1);
  return completion;
}

// A send, or with an rkey a read of the same address in the peer, which is a copy of this process.
static void post(struct ibv_ah* ah, uint32_t qpn, uint8_t* bytes, uint32_t length, uint32_t rkey) {
  struct ibv_qp_ex* extended = ibv_qp_to_qp_ex(qp);
  ibv_wr_start(extended);
  if (rkey != 0) {
    ibv_wr_rdma_read(extended, rkey, (uintptr_t)bytes);
  } else {
    ibv_wr_send(extended);
  }
  ibv_wr_set_ud_addr(extended, ah, qpn, kQkey);
  ibv_wr_set_sge(extended, mr->lkey, (uintptr_t)bytes, length);
  REQUIRE(!ibv_wr_complete(extended));
}

static void run_sender(struct ibv_ah* ah, struct details peer) {
  for (size_t message = 0; message < kMessages; message++) {
    for (size_t offset = 0; offset < kMessageBytes; offset++)
      memory.messages[message][offset] = byte_of(message, offset);
  }
  for (size_t message = 0; message < kMessages; message++)
    post(ah, peer.qpn, memory.messages[message], kMessageBytes, 0);
  for (size_t message = 0; message < kMessages; message++) REQUIRE(next_completion().status == IBV_WC_SUCCESS);

  post(ah, peer.qpn + 1, memory.messages[0], 1, 0);
  REQUIRE(next_completion().status == IBV_WC_REM_INV_RD_REQ_ERR);

  post(ah, peer.qpn, memory.readable, kReadBytes, peer.rkey);
  REQUIRE(next_completion().status == IBV_WC_SUCCESS);
  for (size_t offset = 0; offset < kReadBytes; offset++) REQUIRE(memory.readable[offset] == byte_of(1, offset));
}

// Returns how many messages were out of place. Each must be whole, and come once.
static int run_receiver(void) {
  for (size_t slot = 0; slot < kMessages; slot++) {
    struct ibv_sge buffer = {(uintptr_t)memory.messages[slot], kMessageBytes, mr->lkey};
    struct ibv_recv_wr request = {slot, NULL, &buffer, 1}, *refused;
    REQUIRE(!ibv_post_recv(qp, &request, &refused));
  }
  int seen[kMessages] = {0};
  int misplaced = 0;
  for (size_t slot = 0; slot < kMessages; slot++) {
    const struct ibv_wc completion = next_completion();
    REQUIRE(completion.status == IBV_WC_SUCCESS && completion.wr_id == slot && completion.byte_len == kMessageBytes);
    const size_t message = memory.messages[slot][0];
    REQUIRE(message < kMessages && !seen[message]++);
    for (size_t offset = 0; offset < kMessageBytes; offset++) {
      REQUIRE(memory.messages[slot][offset] == byte_of(message, offset));
    }
    misplaced += message != slot;
  }
  return misplaced;
}

int main(void) {
  int sockets[2];
  REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
  const int is_receiver = fork() != 0;
  const int channel = sockets[is_receiver];
  alarm(kTimeoutSeconds);
  for (size_t offset = 0; is_receiver && offset < kReadBytes; offset++) memory.readable[offset] = byte_of(1, offset);

  const struct details own = open_endpoint();
  struct details peer;
  REQUIRE(write(channel, &own, sizeof own) == sizeof own && read(channel, &peer, sizeof peer) == sizeof peer);
  REQUIRE(memcmp(&own.gid, &peer.gid, sizeof own.gid) != 0);
  struct ibv_ah_attr path = {.grh.dgid = peer.gid, .is_global = 1, .port_num = 1};
  struct ibv_ah* ah = ibv_create_ah(qp->pd, &path);
  REQUIRE(ah);
  if (!is_receiver) {
    run_sender(ah, peer);
    return 0;
  }
  const int misplaced = run_receiver();
  int status;
  REQUIRE(wait(&status) > 0 && status == 0);
  printf("%d messages, %d out of place\n", kMessages, misplaced);
  return misplaced != 0;
}
