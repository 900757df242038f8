#pragma once

#include <cstdint>
#include <set>

#include "nic/core/work.h"

namespace wqekit::nic::mlx5 {

// A DC initiator with streams loses only the stream of a WQE that fails, until too many streams have failed.
class DciStreams {
 public:
  static constexpr uint8_t kLogMaxStreams = 4;

  explicit DciStreams(uint8_t log_fatal_count) : fatal_count_(size_t{1} << log_fatal_count) {}

  bool HasFailed(uint16_t stream) const { return failed_.count(stream) != 0; }

  // Says whether the queue pair goes on. The stream id of a malformed WQE cannot be trusted.
  bool Survives(uint16_t stream, Status status) {
    failed_.insert(stream);
    return status != IBV_WC_LOC_QP_OP_ERR && failed_.size() < fatal_count_;
  }

  // False if the stream had not failed.
  bool Recover(uint16_t stream) { return failed_.erase(stream) != 0; }
  void RecoverAll() { failed_.clear(); }

 private:
  size_t fatal_count_;
  std::set<uint16_t> failed_;
};

}  // namespace wqekit::nic::mlx5
