// An ordinary request: checked against its queue pair, then given to the provider in one of two forms.
#pragma once

#include "addon/address_handle.h"
#include "addon/queue_pair.h"

namespace wqekit::addon {

class Request {
 public:
  // Throws for whatever the provider would refuse too late, or would not survive.
  Request(const Registry& registry, const QueuePair& qp, RecordHeader& header);

  // Builds the request with the ibv_wr_* calls, between ibv_wr_start and ibv_wr_complete.
  void build(uint64_t workId) const;

  // For ibv_post_send. `inlineBuffer` is filled in if needed, and must last until then.
  ibv_send_wr toSendWr(uint64_t workId, ibv_sge& inlineBuffer) const;

  // A type 1 window is bound by a verb of its own, outside any batch.
  bool bindsType1Window() const { return window_ != nullptr && window_->type == IBV_MW_TYPE_1; }
  void bindType1Window(uint64_t workId) const;

 private:
  RecordKind kind() const { return record_.kind; }
  bool isInline() const { return record_.flags & IBV_SEND_INLINE; }
  void checkSize() const;
  void checkPayload() const;
  void checkEthernet() const;
  void checkKeyLayout() const;
  ibv_mw_bind_info bindInfo() const;
  void buildTransfer() const;
  void buildKeyLayout() const;
  void setDestination() const;

  const QueuePair& qp_;
  RequestRecord& record_;
  ibv_ah* addressHandle_ = nullptr;
  ibv_mw* window_ = nullptr;
  ibv_mr* region_ = nullptr;
  mlx5dv_mkey* indirectKey_ = nullptr;
};

}  // namespace wqekit::addon
