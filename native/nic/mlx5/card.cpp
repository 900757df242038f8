#include "nic/mlx5/card.h"

#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include <algorithm>
#include <cstring>

#include "nic/mlx5/clock_pages.h"
#include "nic/mlx5/dci_streams.h"
#include "nic/mlx5/firmware/methods.h"
#include "nic/mlx5/firmware/objects.h"

namespace wqekit::nic::mlx5 {
namespace {

constexpr uint16_t kMellanoxPciVendor = 0x15b3;
constexpr uint32_t kMellanoxOui = 0x02c9;
constexpr uint16_t kConnectX6 = 0x101b;
// Lower numbers belong to the kernel on a card.
constexpr uint32_t kFirstQpn = 0x100;
constexpr uint32_t kLogUarBytes = 12;
// MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_MKEY_UPDATE_TAG, which older kernel headers lack.
constexpr uint32_t kUmrUpdatesTag = 1 << 5;

std::vector<Network> NetworksOf(bool ethernet_first) {
  if (ethernet_first) return {Network::kEthernet, Network::kInfiniBand};
  return {Network::kInfiniBand, Network::kEthernet};
}

mlx5_ib_alloc_ucontext_resp ContextDescription(size_t ports) {
  mlx5_ib_alloc_ucontext_resp reply{};
  reply.response_length = sizeof reply;
  reply.comp_mask = kUmrUpdatesTag | MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET |
                    MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY;
  reply.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1;
  reply.dump_fill_mkey = kNullKey;
  reply.qp_tab_size = kMaxQueuePairs;
  reply.bf_reg_size = kBlueFlameRegisterBytes;
  // With no registers of its own, the library asks for doorbell pages one at a time.
  reply.tot_bfregs = 0;
  reply.cache_line_size = 64;
  reply.max_sq_desc_sz = kMaxSendWqeBytes;
  reply.max_rq_desc_sz = kMaxReceiveWqeBytes;
  reply.max_send_wqebb = reply.max_recv_wr = reply.max_srq_recv_wr = kMaxRingEntries;
  reply.num_ports = static_cast<uint16_t>(ports);
  reply.cqe_version = 1;
  reply.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH;
  reply.eth_min_inline = MLX5_USER_INLINE_MODE_L2;
  reply.log_uar_size = kLogUarBytes;
  reply.num_uars_per_page = 1;
  return reply;
}

void DescribeLimits(ib_uverbs_query_device_resp& device) {
  constexpr uint32_t kReadsAndAtomics = 16;
  device.max_mr_size = INT64_MAX;
  device.page_size_cap = ~((uint64_t{1} << kLogUarBytes) - 1);
  device.max_qp = device.max_cq = device.max_srq = kMaxQueuePairs;
  device.max_mr = device.max_mw = device.max_pd = kMaxKeys;
  // A card keeps nothing for an address handle. On InfiniBand, libmlx5 does not even tell the driver of one.
  device.max_ah = INT32_MAX;
  device.max_qp_wr = kMaxRingEntries;
  device.max_srq_wr = kMaxRingEntries - 1;
  device.max_sge = device.max_sge_rd = kMaxSge;
  device.max_srq_sge = kMaxReceiveWqeBytes / kOctoword - 1;
  device.max_cqe = kMaxCqEntries - 1;
  device.max_qp_rd_atom = device.max_qp_init_rd_atom = kReadsAndAtomics;
  device.max_res_rd_atom = kReadsAndAtomics * kMaxQueuePairs;
}

// The most that Linux reports for each transport.
void DescribePaging(ib_uverbs_ex_query_device_resp& device) {
  constexpr uint32_t kDatagrams = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_SRQ_RECV;
  constexpr uint32_t kAll =
      kDatagrams | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC;
  device.odp_caps.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT;
  device.odp_caps.per_transport_caps.rc_odp_caps = device.xrc_odp_caps = kAll;
  device.odp_caps.per_transport_caps.ud_odp_caps = kDatagrams;
}

}  // namespace

Card::Card(Engine& owner, std::string card_name, uint32_t card_slot, bool ethernet_first)
    : nic::Card(owner, std::move(card_name), card_slot, NetworksOf(ethernet_first),
                {kFirstQpn, kAnyQueuePair - 1, kFirstKeyIndex + kMaxKeys, kMaxQueuePairs, kMaxKeys}) {}

bool Card::PollDoorbells() {
  bool rung = false;
  if (umems.size() != 0 && !engine.observers.empty()) {
    // A program that makes its own queues can ring through a page that has none, and the checker must hear of it.
    for (const auto& [number, page] : pages) rung |= page->Poll();
    return rung;
  }
  for (DoorbellPage* page : polled_pages_) rung |= page->Poll();
  return rung;
}

void Card::SetPolled(DoorbellPage& page, bool polled) {
  if (polled) return polled_pages_.push_back(&page);
  polled_pages_.erase(std::find(polled_pages_.begin(), polled_pages_.end(), &page));
}

Card::Identity Card::identity() const { return {kMellanoxPciVendor, kConnectX6, MLX5_IB_UVERBS_ABI_VERSION, "1: CA"}; }

void Card::OpenContext(Context& context, Command& command) {
  WriteClockPages(context);
  command.DriverReply(ContextDescription(ports.size()));
  if (null_key_) return;
  // Only now, since observers come after the cards.
  null_key_ = std::make_unique<Key>(*this, Key::Kind::kNull, nullptr);
  null_key_->is_free = false;
  null_key_->access |= IBV_ACCESS_LOCAL_WRITE;
  null_key_->length = UINT64_MAX;
  null_key_->Publish();
}

void Card::ImportContext(Context&, Command& command) {
  command.Write(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, ContextDescription(ports.size()));
}

void Card::DescribeDevice(ib_uverbs_ex_query_device_resp& device, Command& command) const {
  DescribeLimits(device.base);
  device.base.vendor_id = kMellanoxOui;
  device.base.vendor_part_id = kConnectX6;
  device.base.atomic_cap = IBV_ATOMIC_HCA;
  device.base.device_cap_flags = IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_XRC |
                                 IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS |
                                 IBV_DEVICE_RAW_IP_CSUM | IBV_DEVICE_MANAGED_FLOW_STEERING;
  device.device_cap_flags_ex = device.base.device_cap_flags;
  device.raw_packet_caps = IBV_RAW_PACKET_CAP_IP_CSUM;
  device.max_dm_size = kDeviceMemoryBytes;
  device.hca_core_clock = kClockKilohertz;
  device.timestamp_mask = kTimestampMask;
  DescribePaging(device);

  mlx5_ib_query_device_resp reply{};
  reply.response_length = sizeof reply;
  reply.tso_caps = {kMaxTsoBytes, 1 << IBV_QPT_RAW_PACKET};
  reply.dci_streams_caps = {DciStreams::kLogMaxStreams, DciStreams::kLogMaxStreams};
  reply.flags = MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_PAD | MLX5_IB_QUERY_DEV_RESP_FLAGS_SCAT2CQE_DCT;
  command.DriverReply(reply);
}

void Card::ReplyToAllocatePd(const ProtectionDomain& pd, Command& command) {
  command.DriverReply(mlx5_ib_alloc_pd_resp{pd.number});
}

std::shared_ptr<AddressHandle> Card::CreateAh(Context&, Command& command, const ib_uverbs_create_ah& request) {
  Gid gid;
  std::memcpy(gid.data(), request.attr.grh.dgid, gid.size());
  mlx5_ib_create_ah_resp reply{};
  reply.response_length = sizeof reply;
  std::memcpy(reply.dmac, MacOf(gid).data(), sizeof reply.dmac);
  command.DriverReply(reply);
  return std::make_shared<AddressHandle>();
}

void Card::AllocatePage(Context& context, Command& command) {
  const auto page = std::make_shared<DoorbellPage>(*this, context);
  command.WriteHandle(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, context.Add(page));
  command.Write(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, page->mapping().offset);
  command.Write(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, static_cast<uint32_t>(page->mapping().bytes));
  command.Write(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, page->number());
}

void Card::ExplainInUse(const Resource& resource) const { firmware::ReportInUse(*this, resource); }

bool Card::RunMethod(Context& context, Command& command) {
  switch (command.method()) {
    case MethodId(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC):
      AllocatePage(context, command);
      return true;
    case MethodId(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY): {
      // Queues that the program never destroyed keep the page alive.
      const uint64_t handle = command.Number(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE);
      context.Get<DoorbellPage>(handle);
      context.Remove(handle);
      return true;
    }
    case MethodId(UVERBS_OBJECT_PD, MLX5_IB_METHOD_PD_QUERY):
      command.Write(MLX5_IB_ATTR_QUERY_PD_RESP_PDN,
                    context.Get<ProtectionDomain>(command.Number(MLX5_IB_ATTR_QUERY_PD_HANDLE))->number);
      return true;
    case MethodId(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC):
      device_memory_.Allocate(context, command);
      return true;
    case MethodId(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE):
      context.Destroy<DeviceMemory>(command.Number(UVERBS_ATTR_FREE_DM_HANDLE));
      return true;
    case MethodId(UVERBS_OBJECT_DM, MLX5_IB_METHOD_DM_QUERY):
      DeviceMemoryPool::Query(context, command);
      return true;
    default:
      return firmware::RunMethod(context, command);
  }
}

}  // namespace wqekit::nic::mlx5
