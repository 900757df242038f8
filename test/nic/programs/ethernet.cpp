// Raw packet queue pairs. The checksums of the frames are checked in scenarios.test.ts.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "harness.h"

namespace {

using Bytes = std::vector<uint8_t>;

Bytes FromHex(const std::string& hex) {
  Bytes bytes;
  for (size_t at = 0; at < hex.size(); at += 2)
    bytes.push_back(static_cast<uint8_t>(std::stoi(hex.substr(at, 2), nullptr, 16)));
  return bytes;
}

Bytes TcpHeader(bool over_ipv6) {
  const std::string addresses = "020000000002020000000001";
  // The id is 0x1000.
  const std::string ipv4 = "08004500000010004000400600000a0000010a000002";
  const std::string ipv6 = "86dd6000000000000640fd000000000000000000000000000001fd000000000000000000000000000002";
  // To port 80, with the sequence number 0xfffffc00 and the flags CWR, ACK, PSH and FIN.
  const std::string tcp = "12340050fffffc00000000015099ffff00000000";
  return FromHex(addresses + (over_ipv6 ? ipv6 : ipv4) + tcp);
}

Options RawPacket() {
  Options options;
  options.type = IBV_QPT_RAW_PACKET;
  options.port = kEthernetPort;
  return options;
}

void PostLargeSend(Side& side, Bytes header, uint32_t length, uint16_t mss) {
  ibv_sge payload = side.Range(0, length);
  ibv_send_wr request{};
  request.opcode = IBV_WR_TSO;
  request.sg_list = &payload;
  request.num_sge = 1;
  request.send_flags = IBV_SEND_SIGNALED | IBV_SEND_IP_CSUM;
  request.tso = {header.data(), static_cast<uint16_t>(header.size()), mss};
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
  PostLargeSend(pair.client, TcpHeader(std::getenv("OVER_IPV6") != nullptr), 2501, 1000);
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
  const Bytes header = TcpHeader(false);
  PostLargeSend(pair.client, header, 100, 1000);
  const ibv_wc received = Next(pair.server.cq);
  CHECK_EQ(received.byte_len, header.size() + 100);
  CHECK(received.wc_flags & IBV_WC_IP_CSUM_OK);
  CHECK_EQ(std::memcmp(pair.server.bytes + header.size(), pair.client.bytes, 100), 0);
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
