#pragma once

#include "nic/core/queue_pair.h"
#include "nic/mlx5/dci_streams.h"
#include "nic/mlx5/doorbell_page.h"
#include "nic/mlx5/receive_rings.h"
#include "nic/mlx5/wqe.h"

namespace wqekit::nic::mlx5 {

class QueuePair : public nic::QueuePair {
 public:
  // All empty on targets, which have no rings of their own.
  struct Rings {
    const uint8_t* send_blocks = nullptr;
    uint32_t send_block_count = 0;
    ReceiveRing receive;
    const uint32_t* record = nullptr;
    Dependency<DoorbellPage> page;
    bool has_signatures = false;
    // Made by a firmware command, so that no library posts to it or polls for it.
    bool is_devx = false;
    // The result of a read up to this size may go in its CQE.
    uint32_t send_completion_data_limit = 0;
    // Up to this size, a card may put any result there.
    uint32_t requested_completion_data = 0;
  };

  QueuePair(Adapter& adapter, Setup setup, Rings rings);
  ~QueuePair() override;

  bool FetchSend(Work& work, bool header_only) override;
  bool FetchReceive(ReceiveWork& work) override;
  void OnOwnFrame(bool is_multicast) override;
  Status RunLocal(Work& work) override;
  bool IsCancelled(const Work& work) const override;
  bool Survives(const Work& work) override;
  void Audit() override;
  bool PresetCounters(uint32_t send, uint32_t receive) override;

  // Some queue pair on the page was rung, and this one's record holds `counter`. False if the record is ignored.
  bool OnDoorbell(uint16_t counter);
  // A doorbell named this queue pair, on a page that is not its own.
  void AuditOtherPage(const DoorbellPage& page);
  // A doorbell named this queue pair, and this WQE.
  void AuditDoorbell(const Control& control);

  // Reads and parses the WQE at `counter`, of the `available` blocks that were rung, and changes nothing. Returns how
  // many of them it takes.
  uint32_t ReadWqe(uint16_t counter, uint32_t available, Work& work, bool header_only = false) const;

  const Rings& rings() const { return rings_; }

  std::optional<DciStreams> streams;
  bool takes_own_unicast = false;
  bool takes_own_multicast = false;
  // Only a firmware command sets it. Zero is no limit but the card's.
  uint32_t log_max_message_bytes = 0;

 private:
  void OnStateChange() override;
  bool ReadSendRecord(uint16_t& counter) const;
  uint32_t CopyWqe(uint16_t counter, Work& work, uint32_t available_blocks, bool header_only) const;
  bool HasBadSignature(const Work& work) const;

  Rings rings_;
  // In blocks. The program owns the record, and the card acts on it only as far as the last doorbell.
  uint16_t announced_ = 0;
  uint16_t fetched_ = 0;
  // A record that had no doorbell at the last audit.
  std::optional<uint16_t> unannounced_;
  bool reported_unannounced_ = false;
  // What the record had yet to say at a doorbell, until a later doorbell finds that it does, and who rang.
  std::optional<uint16_t> rung_early_;
  uint32_t early_site_ = 0;
  bool rung_elsewhere_ = false;
  bool is_resetting_ = false;
};

}  // namespace wqekit::nic::mlx5
