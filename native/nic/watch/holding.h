// Holds send completions back from a program that reads its CQ itself, where the ring cannot be veiled and so its polls
// cannot be seen. Whatever it does while a CQE does not exist, it does without having seen it.
//
// A hold lasts until the program seems to be waiting: it has used some processor time since its last doorbell. A
// program that sleeps between its steps uses none, and a busy machine makes no difference.
#pragma once

#include <time.h>

#include "nic/core/clock.h"

namespace wqekit::nic::watch {

class Holding {
 public:
  // On the thread that saw the doorbell, which is the program's own if the doorbell was trapped.
  void OnDoorbell(Nanoseconds now);
  // The device has done what the doorbell asked, on time that is not the program's.
  void OnPass();
  // The time at which to ask again, or 0 if completions may go.
  Nanoseconds Until(Nanoseconds now);
  // Says whether anything was held.
  bool End(Nanoseconds now);

 private:
  bool HasProgramWaited() const;

  // Zero while nothing is held.
  Nanoseconds began_ = 0;
  Nanoseconds rung_at_ = 0;
  clockid_t poster_ = CLOCK_THREAD_CPUTIME_ID;
  Nanoseconds program_time_ = 0;
  bool is_ringing_ = false;
  // Holds are paid for by moving this forward, and stop while it is ahead of the clock.
  Nanoseconds paid_until_ = 0;
};

}  // namespace wqekit::nic::watch
