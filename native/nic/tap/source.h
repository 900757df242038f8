#pragma once

#include <sys/types.h>

#include "nic/core/clock.h"
#include "nic/tap/records.h"

namespace wqekit::nic::tap {

// The buffer that is being filled for the checker.
struct Output {
  uint8_t* const start;
  const size_t room;
  size_t used = 0;

  bool Add(const RecordHeader& header, const void* body);
};

// The collector's view of one watched process. It has bugs, or it would not be watched, and may have written over the
// ring.
class Source {
 public:
  // With an invalid socket, it stands for a process that had to be turned away.
  Source(Descriptor socket, uint32_t number);

  void Refresh();
  // What makes it end, besides the process's own end.
  void GiveUp() { ending_ = is_running() ? Ending::kOutlived : ending_; }

  uint32_t number() const { return number_; }
  // Turns readable when the process waits for a verdict, or ends. -1 once it has been closed.
  int descriptor() const { return has_hung_up_ ? -1 : socket_.get(); }
  // Of the next record, or kNever if there is none.
  Nanoseconds time() const { return has_next_ ? next_.time : kNever; }
  bool is_running() const { return ending_ == Ending::kNotYet; }
  bool is_finished() const { return !is_running() && !has_next_; }
  // Under --stop-on-finding: all its records have been passed on, and it waits to hear what they showed.
  bool awaits_verdict() const;

  bool MoveNextTo(Output& output);
  bool AddExitTo(Output& output) const;
  void GiveVerdict(bool must_stop);

 private:
  enum class Ending { kNotYet, kExited, kDamaged, kRefused, kCutOff, kOutlived };

  void TakeMemory();
  bool HasExited();
  void Peek();
  Control* control() const { return reinterpret_cast<Control*>(control_.data()); }

  const Descriptor socket_;
  const uint32_t number_;
  fabric::Mapping control_;
  fabric::RingReader ring_;
  ino_t memory_inode_ = 0;
  RecordHeader next_{};
  uint64_t records_taken_ = 0;
  Nanoseconds next_look_ = 0;
  bool has_next_ = false;
  bool has_hung_up_ = false;
  Ending ending_;
};

}  // namespace wqekit::nic::tap
