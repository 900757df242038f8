#pragma once

#include <optional>
#include <utility>

#include "nic/core/report.h"

namespace wqekit::nic::watch {

// A report that waits a little, since what the program does next may clear it.
class PendingReport {
 public:
  void Set(const Report& report) {
    report_ = report;
    is_due_ = false;
  }
  void Cancel() { report_.reset(); }
  void Send() {
    if (report_) std::exchange(report_, std::nullopt)->Send();
  }
  // The first audit may come a moment after it was set, so the second sends it.
  void Audit() {
    if (std::exchange(is_due_, true)) Send();
  }
  bool is_set() const { return report_.has_value(); }

 private:
  std::optional<Report> report_;
  bool is_due_ = false;
};

}  // namespace wqekit::nic::watch
