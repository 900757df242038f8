#include "addon/request.h"

#include <endian.h>
#include <infiniband/mlx5dv.h>

namespace wqekit::addon {
namespace {

constexpr uint32_t kEthernetHeaderBytes = 14;
constexpr uint64_t kMaxWindowBytes = uint64_t{1} << 31;

[[noreturn]] void refuseExcess(const char* what, uint32_t given, uint32_t limit, const char* option) {
  throw UsageError{"the request has " + std::to_string(given) + " " + what + ", but the queue pair takes " +
                   std::to_string(limit) + "; raise " + option};
}

template <typename T>
auto verbsObject(const Registry& registry, const QueuePair& qp, uint32_t handle) {
  const T& resource = registry.get<T>(handle);
  qp.requireSameDevice(&resource);
  return resource.verbs;
}

}  // namespace

Request::Request(const Registry& registry, const QueuePair& qp, RecordHeader& header)
    : qp_(qp), record_(static_cast<RequestRecord&>(header)) {
  if (kind() >= RecordKind::kReceive || !(qp.enabledKinds >> static_cast<unsigned>(kind()) & 1)) {
    throw UsageError{"the queue pair was not created for this operation"};
  }
  checkSize();
  switch (kind()) {
    case RecordKind::kBindWindow:
      window_ = verbsObject<MemoryWindow>(registry, qp, record_.keyHandle);
      region_ = verbsObject<MemoryRegion>(registry, qp, record_.regionHandle);
      if (record_.operand > kMaxWindowBytes) throw UsageError{"a window covers at most 2 GiB"};
      // The library leaves it to the caller to track a window's key.
      window_->rkey = record_.rkey;
      break;
    case RecordKind::kLocalInvalidate:
      break;
    case RecordKind::kMemcpy:
      if (record_.entryCount != 2) throw UsageError{"a memcpy has one source and one destination"};
      break;
    case RecordKind::kKeyList:
    case RecordKind::kKeyInterleaved:
      indirectKey_ = verbsObject<IndirectKey>(registry, qp, record_.keyHandle);
      checkKeyLayout();
      break;
    default:
      qp.checkRequest(record_);
      checkPayload();
      if (qp.addressing == Addressing::kDatagram || qp.addressing == Addressing::kDc) {
        addressHandle_ = verbsObject<AddressHandle>(registry, qp, record_.addressHandle);
      }
  }
}

void Request::checkSize() const {
  const uint64_t size = record_.size;
  const uint64_t entryBytes = kind() == RecordKind::kKeyInterleaved ? sizeof(mlx5dv_mr_interleaved) : sizeof(ibv_sge);
  if (size < sizeof record_ || size < sizeof record_ + record_.entryCount * entryBytes + record_.byteCount) {
    throw UsageError{"malformed request record"};
  }
}

void Request::checkPayload() const {
  if (record_.entryCount > qp_.caps.max_send_sge) {
    refuseExcess("buffers", record_.entryCount, qp_.caps.max_send_sge, "maxSge");
  }
  // With the flag, ibv_post_send would copy from whatever address a buffer names.
  if (isInline() && record_.entryCount != 0) throw UsageError{"a request has inline data or buffers, not both"};
  if (isInline() && record_.byteCount > qp_.caps.max_inline_data) {
    refuseExcess("inline bytes", record_.byteCount, qp_.caps.max_inline_data, "maxInline");
  }
  if (record_.flags & IBV_SEND_IP_CSUM && !qp_.hasChecksumOffload) {
    throw UsageError{"this queue pair cannot compute checksums"};
  }
  if (qp_.addressing == Addressing::kEthernet) checkEthernet();
}

// After refusing a TSO header, libmlx5 goes on to write the buffers into the previous WQE.
void Request::checkEthernet() const {
  if (kind() == RecordKind::kTso) {
    if (record_.byteCount < kEthernetHeaderBytes) throw UsageError{"a TSO header has at least 14 bytes"};
    if (record_.byteCount > qp_.maxTsoHeader) {
      refuseExcess("header bytes", record_.byteCount, qp_.maxTsoHeader, "maxTsoHeader");
    }
    return;
  }
  for (uint32_t i = 0; i < record_.entryCount; i++) {
    requireHostMemory(qp_.context, record_.entries()[i], "libmlx5 copies the frame's header from it");
  }
}

// A layout travels inline, in the room that maxInline reserves. An interleaved one has a header as well.
void Request::checkKeyLayout() const {
  const uint32_t room = (qp_.caps.max_inline_data + sizeof(mlx5_wqe_inl_data_seg)) / kOctowordBytes;
  const uint32_t header = kind() == RecordKind::kKeyInterleaved ? 1 : 0;
  if (record_.entryCount + header > room) {
    refuseExcess("layout entries", record_.entryCount, room > header ? room - header : 0, "maxInline by 16 for each");
  }
}

ibv_mw_bind_info Request::bindInfo() const { return {region_, record_.address, record_.operand, record_.access}; }

void Request::bindType1Window(uint64_t workId) const {
  ibv_mw_bind bind{workId, record_.flags, bindInfo()};
  checkResult("ibv_bind_mw", ibv_bind_mw(qp_.verbs, window_, &bind));
}

void Request::build(uint64_t workId) const {
  ibv_qp_ex* qp = qp_.extended;
  qp->wr_id = workId;
  qp->wr_flags = record_.flags;  // rxe goes by the inline flag, even with ibv_wr_set_inline_data
  switch (kind()) {
    case RecordKind::kBindWindow: {
      const ibv_mw_bind_info info = bindInfo();
      return ibv_wr_bind_mw(qp, window_, record_.immediate, &info);
    }
    case RecordKind::kLocalInvalidate:
      return ibv_wr_local_inv(qp, record_.immediate);
    case RecordKind::kMemcpy: {
      const ibv_sge& source = record_.entries()[0];
      const ibv_sge& target = record_.entries()[1];
      return mlx5dv_wr_memcpy(qp_.mlx5, target.lkey, target.addr, source.lkey, source.addr, source.length);
    }
    case RecordKind::kKeyList:
    case RecordKind::kKeyInterleaved:
      return buildKeyLayout();
    default:
      buildTransfer();
      setDestination();
      if (isInline()) return ibv_wr_set_inline_data(qp, record_.bytes(), record_.byteCount);
      if (record_.entryCount != 1) return ibv_wr_set_sge_list(qp, record_.entryCount, record_.entries());
      return ibv_wr_set_sge(qp, record_.entries()->lkey, record_.entries()->addr, record_.entries()->length);
  }
}

void Request::buildTransfer() const {
  ibv_qp_ex* qp = qp_.extended;
  switch (kind()) {
    case RecordKind::kSendImm:
      return ibv_wr_send_imm(qp, htobe32(record_.immediate));
    case RecordKind::kSendInvalidate:
      return ibv_wr_send_inv(qp, record_.immediate);
    case RecordKind::kWrite:
      return ibv_wr_rdma_write(qp, record_.rkey, record_.address);
    case RecordKind::kWriteImm:
      return ibv_wr_rdma_write_imm(qp, record_.rkey, record_.address, htobe32(record_.immediate));
    case RecordKind::kRead:
      return ibv_wr_rdma_read(qp, record_.rkey, record_.address);
    case RecordKind::kCompareSwap:
      return ibv_wr_atomic_cmp_swp(qp, record_.rkey, record_.address, record_.operand, record_.swap);
    case RecordKind::kFetchAdd:
      return ibv_wr_atomic_fetch_add(qp, record_.rkey, record_.address, record_.operand);
    case RecordKind::kTso:
      return ibv_wr_send_tso(qp, record_.bytes(), record_.byteCount, record_.mss);
    default:
      return ibv_wr_send(qp);
  }
}

void Request::setDestination() const {
  switch (qp_.addressing) {
    case Addressing::kDatagram:
      return ibv_wr_set_ud_addr(qp_.extended, addressHandle_, record_.remoteNumber, record_.qkey);
    case Addressing::kXrc:
      return ibv_wr_set_xrc_srqn(qp_.extended, record_.remoteNumber);
    case Addressing::kDc:
      return mlx5dv_wr_set_dc_addr(qp_.mlx5, addressHandle_, record_.remoteNumber, record_.dcKey);
    default:
      return;
  }
}

void Request::buildKeyLayout() const {
  constexpr uint8_t kSetters = 2;  // the access rights and the layout
  mlx5dv_mkey_conf_attr attributes{};
  qp_.extended->wr_flags |= IBV_SEND_INLINE;
  mlx5dv_wr_mkey_configure(qp_.mlx5, indirectKey_, kSetters, &attributes);
  mlx5dv_wr_set_mkey_access_flags(qp_.mlx5, record_.access);
  if (kind() == RecordKind::kKeyList) {
    mlx5dv_wr_set_mkey_layout_list(qp_.mlx5, record_.entryCount, record_.entries());
  } else {
    mlx5dv_wr_set_mkey_layout_interleaved(qp_.mlx5, record_.repeat, record_.entryCount,
                                          record_.entries<mlx5dv_mr_interleaved>());
  }
}

ibv_send_wr Request::toSendWr(uint64_t workId, ibv_sge& inlineBuffer) const {
  const Operation& operation = kOperations[static_cast<unsigned>(kind())];
  if (operation.standardFlags == 0 || kind() == RecordKind::kTso)
    throw UsageError{"this operation needs an extended queue pair"};

  ibv_send_wr wr{};
  wr.wr_id = workId;
  wr.opcode = operation.opcode;
  wr.send_flags = record_.flags;
  inlineBuffer = {reinterpret_cast<uintptr_t>(record_.bytes()), record_.byteCount, 0};
  wr.sg_list = isInline() ? &inlineBuffer : record_.entries();
  wr.num_sge = isInline() ? 1 : static_cast<int>(record_.entryCount);
  if (kind() == RecordKind::kSendImm || kind() == RecordKind::kWriteImm) {
    wr.imm_data = htobe32(record_.immediate);
  } else if (kind() != RecordKind::kBindWindow) {
    wr.invalidate_rkey = record_.immediate;
  }

  if (qp_.addressing == Addressing::kDatagram) {
    wr.wr.ud = {addressHandle_, record_.remoteNumber, record_.qkey};
  } else if (kind() == RecordKind::kCompareSwap || kind() == RecordKind::kFetchAdd) {
    wr.wr.atomic = {record_.address, record_.operand, record_.swap, record_.rkey};
  } else {
    wr.wr.rdma = {record_.address, record_.rkey};
  }
  if (qp_.addressing == Addressing::kXrc) wr.qp_type.xrc.remote_srqn = record_.remoteNumber;
  if (kind() == RecordKind::kBindWindow) wr.bind_mw = {window_, record_.immediate, bindInfo()};
  return wr;
}

}  // namespace wqekit::addon
