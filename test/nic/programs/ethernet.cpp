// Raw packet queue pairs. The checksums of the frames are checked in ethernet.test.ts.
#include <cstdio>

#include "harness.h"

namespace {

// Ethernet, IPv4 with id 0x1000, and TCP with sequence number 0xfffffc00 and the flags CWR, ACK, PSH and FIN.
uint8_t tcp_header[] = {2,    0,    0,    0,    0,    2,    2, 0, 0,  0, 0,    1,    0x08, 0x00, 0x45, 0, 0,    0,
                        0x10, 0x00, 0x40, 0,    64,   6,    0, 0, 10, 0, 0,    1,    10,   0,    0,    2, 0x12, 0x34,
                        0x00, 0x50, 0xff, 0xff, 0xfc, 0x00, 0, 0, 0,  1, 0x50, 0x99, 0xff, 0xff, 0,    0, 0,    0};

Options RawPacket() {
  Options options;
  options.type = IBV_QPT_RAW_PACKET;
  options.port = kEthernetPort;
  return options;
}

void PostLargeSend(Side& side, uint32_t length, uint16_t mss) {
  ibv_sge payload = side.Range(0, length);
  ibv_send_wr request{};
  request.opcode = IBV_WR_TSO;
  request.sg_list = &payload;
  request.num_sge = 1;
  request.send_flags = IBV_SEND_SIGNALED | IBV_SEND_IP_CSUM;
  request.tso = {tcp_header, sizeof tcp_header, mss};
  ibv_send_wr* refused;
  CHECK_EQ(ibv_post_send(side.qp, &request, &refused), 0);
  CHECK_EQ(Next(side.cq).status, IBV_WC_SUCCESS);
}

ibv_flow* SteerTcpPort(const Side& side, uint16_t port) {
  struct {
    ibv_flow_attr attributes;
    ibv_flow_spec_tcp_udp tcp;
  } rule{};
  rule.attributes.size = sizeof rule;
  rule.attributes.num_of_specs = 1;
  rule.attributes.port = kEthernetPort;
  rule.tcp = {IBV_FLOW_SPEC_TCP, sizeof rule.tcp, {htobe16(port), 0}, {UINT16_MAX, 0}};
  ibv_flow* flow = ibv_create_flow(side.qp, &rule.attributes);
  CHECK(flow != nullptr);
  return flow;
}

}  // namespace

// Prints each frame in hex.
SCENARIO(measure_frames_of_a_large_send) {
  Pair pair(RawPacket());
  wqekit_nic_capture_frames(1);
  pair.client.Fill(0);
  PostLargeSend(pair.client, 2501, 1000);
  uint8_t frame[2000];
  while (const size_t bytes = wqekit_nic_take_frame(frame, sizeof frame)) {
    for (size_t index = 0; index < bytes; ++index) std::printf("%02x", frame[index]);
    std::puts("");
  }
}

SCENARIO(steers_frames_only_to_a_flow_that_matches) {
  Pair pair(RawPacket());
  ibv_flow* matching = SteerTcpPort(pair.server, 80);
  ibv_flow* other = SteerTcpPort(pair.client, 81);
  pair.client.Fill(5);
  pair.client.Receive({pair.client.Range(2000, 2000)});
  pair.server.Receive({pair.server.Range(0, 2000)});
  PostLargeSend(pair.client, 100, 1000);
  const ibv_wc received = Next(pair.server.cq);
  CHECK_EQ(received.byte_len, sizeof tcp_header + 100);
  CHECK(received.wc_flags & IBV_WC_IP_CSUM_OK);
  CHECK_EQ(std::memcmp(pair.server.bytes + sizeof tcp_header, pair.client.bytes, 100), 0);
  CHECK(IsEmpty(pair.client.cq));
  CHECK_EQ(ibv_destroy_flow(matching) | ibv_destroy_flow(other), 0);
}

// The WQE and both codes are those of a public report from a ConnectX-4 Lx.
SCENARIO(fails_a_send_with_no_inline_header) {
  Pair pair(RawPacket());
  const uint64_t address = pair.client.Address();
  pair.client.PostRaw(MLX5_OPCODE_SEND, 0, {0, 0, 0, 0, 0x2b, pair.client.mr->lkey, High(address), Low(address)});
  const ibv_wc completion = Next(pair.client.cq);
  CHECK_EQ(completion.status, IBV_WC_LOC_LEN_ERR);
  CHECK_EQ(completion.vendor_err, 0x68);
}
