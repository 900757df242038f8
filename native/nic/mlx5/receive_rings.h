// The two kinds of receive ring. They have no doorbell: the card reads their record when a message arrives.
#pragma once

#include "nic/core/queues.h"

namespace wqekit::nic::mlx5 {

struct ReceiveRing {
  // Checks what the library asked for. A count of zero is a queue pair that receives nothing.
  static ReceiveRing At(uint64_t address, uint32_t count, uint32_t stride, const uint32_t* record);

  // How many WQEs the record says are waiting.
  uint16_t Waiting() const;
  // Copies the `stride` bytes of entry `index`. False if the ring has gone.
  bool Copy(uint32_t index, uint8_t* bytes) const;
  // Reads entry `index`, whose data segments start after `header_bytes`. Returns the index that its header links to.
  uint16_t Read(uint32_t index, uint32_t header_bytes, ReceiveWork& work) const;

  const uint8_t* entries = nullptr;
  uint32_t count = 0;
  uint32_t stride = 0;
  const uint32_t* record = nullptr;
  uint16_t consumed = 0;
};

class SharedReceiveQueue : public nic::SharedReceiveQueue {
 public:
  enum class Order {
    // Each entry's header names the next, so completions may name them in any order.
    kLinkedList,
    // In ring order, with a header that is not read.
    kCyclic,
    // In ring order, with no header.
    kBasicCyclic,
  };

  SharedReceiveQueue(Adapter& owner, Setup requested, ReceiveRing ring, Order order)
      : nic::SharedReceiveQueue(owner, std::move(requested)), ring_(ring), order_(order) {}

  const ReceiveRing& ring() const { return ring_; }
  uint32_t header_bytes() const;
  // The entry that is taken next, and the one after `index`.
  uint32_t head() const { return head_; }
  uint32_t After(uint32_t index) const;

 private:
  uint32_t Fetch(ReceiveWork& work) override;

  ReceiveRing ring_;
  const Order order_;
  uint32_t head_ = 0;
};

}  // namespace wqekit::nic::mlx5
