#include "verbs.h"

#include <fcntl.h>

#include <cstring>

#include "nic/system/intercept.h"
#include "nic/tap/tap.h"
#include "nic/wqekit_nic.h"

namespace wqekit::nic {

// The tap is not linked in.
void tap::Start(Nic&) {}

namespace intercept {
bool ObservedIoctl(int descriptor, unsigned long request, void* argument, int& result) {
  const bool ours = Ioctl(descriptor, request, argument, result);
  if (ours && fuzz::observe_ioctl) fuzz::observe_ioctl(argument, result);
  return ours;
}
}  // namespace intercept
}  // namespace wqekit::nic

namespace fuzz {

std::function<void(const void*, int)> observe_ioctl;

namespace {

constexpr uint32_t kDepth = 16;
constexpr uint32_t kCqEntries = 127;
constexpr uint8_t kEthernetPort = 2;

ibv_cq* CreateCq(ibv_context* context) {
  return Must(ibv_create_cq(context, kCqEntries, nullptr, nullptr, 0), "ibv_create_cq");
}

ibv_qp* CreateQp(ibv_pd* pd, ibv_cq* cq, ibv_qp_type type, ibv_srq* srq = nullptr, ibv_xrcd* xrcd = nullptr) {
  ibv_qp_init_attr_ex attributes{};
  attributes.qp_type = type;
  attributes.comp_mask = xrcd ? IBV_QP_INIT_ATTR_XRCD : IBV_QP_INIT_ATTR_PD;
  attributes.pd = pd;
  attributes.xrcd = xrcd;
  attributes.srq = srq;
  if (!xrcd) attributes.send_cq = attributes.recv_cq = cq;
  const bool receives = type != IBV_QPT_DRIVER && type != IBV_QPT_XRC_SEND;
  if (!xrcd && !srq) attributes.cap = {kDepth, receives ? kDepth : 0, 8, receives ? 2u : 0u, 0};
  if (type != IBV_QPT_DRIVER) return Must(ibv_create_qp_ex(pd->context, &attributes), "ibv_create_qp_ex");
  mlx5dv_qp_init_attr dc{};
  dc.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
  dc.dc_init_attr.dc_type = srq ? MLX5DV_DCTYPE_DCT : MLX5DV_DCTYPE_DCI;
  if (srq) dc.dc_init_attr.dct_access_key = kDcKey;
  return Must(mlx5dv_create_qp(pd->context, &attributes, &dc), "mlx5dv_create_qp");
}

ibv_xrcd* OpenXrcDomain(ibv_context* context) {
  ibv_xrcd_init_attr attributes{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
  return Must(ibv_open_xrcd(context, &attributes), "ibv_open_xrcd");
}

ibv_srq* CreateSrq(ibv_pd* pd, ibv_cq* cq, ibv_xrcd* xrcd) {
  ibv_srq_init_attr_ex attributes{};
  attributes.attr = {kDepth, 2, 0};
  attributes.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD;
  if (xrcd) attributes.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
  attributes.srq_type = xrcd ? IBV_SRQT_XRC : IBV_SRQT_BASIC;
  attributes.pd = pd;
  attributes.xrcd = xrcd;
  attributes.cq = cq;
  return Must(ibv_create_srq_ex(pd->context, &attributes), "ibv_create_srq_ex");
}

// The attributes of the steps to INIT, RTR and RTS. -1 for a step that is not taken.
struct Masks {
  int init, rtr, rts;
};

Masks MasksOf(const ibv_qp* qp) {
  constexpr int kPort = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
  constexpr int kRights = kPort | IBV_QP_ACCESS_FLAGS;
  constexpr int kPath = IBV_QP_AV | IBV_QP_PATH_MTU;
  constexpr int kPeer = kPath | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  constexpr int kResponder = kPeer | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  constexpr int kRetries =
      IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  switch (qp->qp_type) {
    case IBV_QPT_RC:
      return {kRights, kResponder, kRetries};
    case IBV_QPT_UC:
      return {kRights, kPeer, IBV_QP_SQ_PSN};
    case IBV_QPT_UD:
      return {kPort | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN};
    case IBV_QPT_XRC_SEND:
      return {kRights, kPeer, kRetries};
    case IBV_QPT_XRC_RECV:
      return {kRights, kResponder, -1};
    case IBV_QPT_RAW_PACKET:
      return {IBV_QP_PORT, 0, 0};
    default:
      return qp->srq ? Masks{kRights, kPath | IBV_QP_MIN_RNR_TIMER, -1} : Masks{kPort, kPath, kRetries};
  }
}

void ConnectTo(ibv_qp* qp, uint16_t lid, uint32_t peer) {
  const bool is_dc_target = qp->qp_type == IBV_QPT_DRIVER && qp->srq;
  if (is_dc_target && qp->state != IBV_QPS_RESET) return;
  ibv_qp_attr attributes{};
  attributes.port_num = attributes.ah_attr.port_num = qp->qp_type == IBV_QPT_RAW_PACKET ? kEthernetPort : 1;
  attributes.ah_attr.dlid = lid;
  attributes.qp_access_flags = kAllRights;
  attributes.qkey = kQkey;
  attributes.path_mtu = IBV_MTU_4096;
  attributes.dest_qp_num = peer;
  attributes.max_rd_atomic = attributes.max_dest_rd_atomic = attributes.timeout = 1;
  const auto move_to = [&](ibv_qp_state state, int mask) {
    attributes.qp_state = state;
    if (mask >= 0) Must(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask) == 0, "ibv_modify_qp");
  };
  const Masks masks = MasksOf(qp);
  move_to(IBV_QPS_RESET, is_dc_target ? -1 : 0);
  move_to(IBV_QPS_INIT, masks.init);
  move_to(IBV_QPS_RTR, masks.rtr);
  move_to(IBV_QPS_RTS, masks.rts);
}

}  // namespace

ibv_context* OpenCard(const char* name) {
  Must(wqekit_nic_configure("mode", "stepped") == 0, "wqekit_nic_configure");
  for (const char* card : {"mlx5_soft0", "efa_soft0"}) Must(wqekit_nic_add_card(card) == 0, "wqekit_nic_add_card");
  ibv_device** devices = Must(ibv_get_device_list(nullptr), "ibv_get_device_list");
  ibv_device** found = devices;
  while (std::strcmp(Must(*found, name)->name, name) != 0) ++found;
  ibv_context* context = Must(ibv_open_device(*found), "ibv_open_device");
  ibv_free_device_list(devices);
  return context;
}

Pair::Pair(ibv_pd* pd, Transport kind)
    : transport(kind), send_cq(CreateCq(pd->context)), receive_cq(CreateCq(pd->context)) {
  constexpr ibv_qp_type kTypes[] = {IBV_QPT_RC,       IBV_QPT_UC,     IBV_QPT_UD,
                                    IBV_QPT_XRC_SEND, IBV_QPT_DRIVER, IBV_QPT_RAW_PACKET};
  const ibv_qp_type type = kTypes[static_cast<int>(kind)];
  ibv_port_attr port;
  Must(ibv_query_port(pd->context, 1, &port) == 0, "ibv_query_port");
  lid = port.lid;
  ibv_xrcd* xrcd = kind == Transport::kXrc ? OpenXrcDomain(pd->context) : nullptr;
  if (xrcd || kind == Transport::kDci) srq = CreateSrq(pd, receive_cq, xrcd);
  sender = CreateQp(pd, send_cq, type);
  receiver = xrcd ? CreateQp(pd, nullptr, IBV_QPT_XRC_RECV, nullptr, xrcd) : CreateQp(pd, receive_cq, type, srq);
  if (kind != Transport::kEthernet) return;
  struct {
    ibv_flow_attr flow;
    ibv_flow_spec_eth every_frame;
  } rule{};
  rule.flow.size = sizeof rule;
  rule.flow.num_of_specs = 1;
  rule.flow.port = kEthernetPort;
  rule.every_frame.type = IBV_FLOW_SPEC_ETH;
  rule.every_frame.size = sizeof rule.every_frame;
  Connect();
  Must(ibv_create_flow(receiver, &rule.flow), "ibv_create_flow");
}

void Pair::Connect() const {
  ConnectTo(receiver, lid, sender->qp_num);
  ConnectTo(sender, lid, receiver->qp_num);
}

}  // namespace fuzz
