// Who plays the silicon. A thread of the program does so while it posts or polls, which costs no context switch. The
// device's own thread does the rest: it serves peers and timers, and looks for doorbells that nobody announced.
#pragma once

#include <time.h>

#include <atomic>
#include <optional>

#include "nic/core/descriptor.h"
#include "nic/core/device_lock.h"
#include "nic/core/engine.h"

namespace wqekit::nic {

// Spans a call that rings a doorbell and then runs the device itself. It needs no lock.
class AnnouncedPost {
 public:
  AnnouncedPost() { ++count_; }
  AnnouncedPost(const AnnouncedPost&) = delete;
  AnnouncedPost& operator=(const AnnouncedPost&) = delete;
  ~AnnouncedPost() { --count_; }

  static bool is_under_way() { return count_.load() != 0; }

 private:
  static inline std::atomic<int> count_{0};
};

// Gives up the core, past any hook.
void YieldCore();

// Every method needs the device lock. The thread never ends, so the object must never be destroyed.
class DeviceThread {
 public:
  explicit DeviceThread(Engine& engine) : engine_(engine) {}

  bool stepped() const { return stepped_; }
  void SetStepped(bool stepped) { stepped_ = stepped; }

  // Counts the processor time of the thread, once it has started.
  std::optional<clockid_t> cpu_clock() const { return cpu_clock_; }

  // Starts the thread or cuts its sleep short, unless the device is stepped. Returns 0 or an errno.
  int Wake();

  // The thread keeps away from a post that is under way, so that a finding stops the thread that posts and not this
  // one.
  void LeavePostsAlone() { leaves_posts_alone_ = true; }

  // From now on every post will be announced, so the thread need not watch for the next.
  void ForgetUnannouncedPosts() { unannounced_post_at_ = expected_since_ = 0; }

  // These run the device on the calling thread, unless it is stepped.
  void RunAfterPost();
  enum class Polled {
    kMoved,
    kIdle,
    // The caller has been spinning in vain. What it waits for may need its core.
    kStarved,
  };
  Polled RunForPoll();

 private:
  // Spinning pays only while the thread has a core to itself. Each spin that finds nothing doubles the number of
  // chances that are then let pass.
  class SpinGovernor {
   public:
    bool MaySpin();
    void Record(bool found_work);

   private:
    uint32_t penalty_ = 0;
    uint32_t to_skip_ = 0;
  };

  struct Rest {
    Nanoseconds duration = 0;
    int link_descriptor = -1;
    bool yields = false;
  };

  [[noreturn]] void Loop();
  Rest Work();
  bool Sleep(const Rest& rest);
  bool RunPass(Nanoseconds now);
  void HandBack(Nanoseconds now);
  void Rouse();

  Engine& engine_;
  Descriptor alarm_;
  bool started_ = false;
  std::optional<clockid_t> cpu_clock_;
  bool stepped_ = false;
  bool leaves_posts_alone_ = false;

  // The thread's own state. It looks for doorbells ever more rarely as `expected_since_` recedes.
  Nanoseconds expected_since_ = 0;
  Nanoseconds spins_until_ = 0;
  // Zero while it is awake, or has been told to wake.
  Nanoseconds wakes_at_ = 0;
  bool link_has_news_ = false;
  SpinGovernor governor_;

  // When each of these last happened.
  Nanoseconds moved_at_ = 0;
  Nanoseconds announced_post_at_ = 0;
  Nanoseconds unannounced_post_at_ = 0;
  Nanoseconds idle_poll_at_ = 0;
  Nanoseconds starved_at_ = 0;
};

}  // namespace wqekit::nic
