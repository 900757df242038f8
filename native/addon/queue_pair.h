#pragma once

#include "addon/completion_queue.h"
#include "addon/receive_queue.h"
#include "addon/send_ledger.h"

namespace wqekit::addon {

// What each request must say about where it goes.
enum class Addressing { kConnected, kDatagram, kXrc, kDc, kEthernet };

class QueuePair : public Resource {
 public:
  static constexpr ResourceKind kKind{"queue pair", "ibv_destroy_qp"};

  explicit QueuePair(Context& owner) : Resource(kKind), context(owner) {}

  void requireLibraryOwned() const {
    if (direct) throw UsageError{"this queue pair's rings are written directly, so libmlx5 must not post to it"};
  }

  // The wr_id for the request at `position` in the batch being built. Throws if the queue has no room for it.
  uint64_t reserve(uint32_t position, uint64_t id) {
    const uint32_t sequence = ledger.reserve(position, id);
    if (!completesInOrder) return work_id::kUnordered | (id & work_id::kUserBits);
    return uint64_t{handle()} << work_id::kHandleShift | sequence;
  }
  void commit(uint32_t count) { ledger.commit(count); }

  // Drops what the library left of this queue pair in its completion queues, and says whether there was anything.
  bool purgeCompletions(uint32_t qpn);

  // For providers with limits of their own. Each throws for what the library would get wrong.
  virtual void checkRequest(RequestRecord&) const {}
  virtual void checkReset() const {}
  virtual int postReceive(ibv_recv_wr& request) {
    ibv_recv_wr* refused = nullptr;
    return ibv_post_recv(verbs, &request, &refused);
  }

  Context& context;
  ibv_qp* verbs = nullptr;
  ibv_qp_ex* extended = nullptr;  // null when requests go through ibv_post_send
  mlx5dv_qp_ex* mlx5 = nullptr;
  std::vector<CompletionQueue*> completionQueues;
  ibv_qp_cap caps{};
  Addressing addressing = Addressing::kConnected;
  uint32_t enabledKinds = 0;  // a bit for each RecordKind; the provider's function for any other may be null
  uint32_t maxTsoHeader = 0;
  bool hasChecksumOffload = false;
  bool hasReachedRts = false;
  bool direct = false;
  bool completesInOrder = true;  // if not, the ledger only counts, and the completion queue retires each request
  SendLedger ledger;
  ScatterGuard scatter;

 protected:
  int release() override;
};

// The attributes that `options` ask for, with `qp` as the user context. Also copies the options that `qp` keeps.
ibv_qp_init_attr_ex readQpAttributes(const Call& call, const ProtectionDomain& pd, Value options, QueuePair& qp);

// Registers `qp`, whose `verbs` was made from `attributes`, and returns its handle, number and capacities.
Value adoptQp(const Call& call, ProtectionDomain& pd, Value options, const ibv_qp_init_attr_ex& attributes,
              std::unique_ptr<QueuePair> qp);

}  // namespace wqekit::addon
