/* Controls the software NIC from C. Any thread may call these. Those that return int give 0 or an errno. */
#ifndef WQEKIT_NIC_H
#define WQEKIT_NIC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Sets what WQEKIT_NIC_<NAME> sets in the environment: "cards", "link", "mode", "node", "pcap" or "schedule".
 * Setting "schedule" to "hostile" takes up "seed" and "liberties", so set those first. */
int wqekit_nic_configure(const char* name, const char* value);

/* Adds a card such as "mlx5_soft1", unless it is there already. */
int wqekit_nic_add_card(const char* name);

int wqekit_nic_is_stepped(void);

enum {
  /* Completes send WQEs as successes without running them. */
  WQEKIT_NIC_STEP_DISCARD = 1 << 0,
  /* Runs finite retry counts out. Otherwise each step is one retry. */
  WQEKIT_NIC_STEP_EXHAUST_RETRIES = 1 << 1,
  /* Under the hostile schedule, ends at most one hold, so that the caller can look at memory between two stages. */
  WQEKIT_NIC_STEP_ONCE = 1 << 2
};

/* Runs the device until nothing can move, with no regard to the clock. Returns how many send WQEs finished. */
uint64_t wqekit_nic_step(unsigned flags);

/* The device's time in nanoseconds. While the device is stepped, only steps move it. */
uint64_t wqekit_nic_time(void);

/* Copies as much as fits of the hostile schedule's journal of the liberties that it took last. Returns its size. */
size_t wqekit_nic_read_journal(char* buffer, size_t room);

/* Starts or stops keeping the frames that raw packet queue pairs send, and drops those kept so far. */
void wqekit_nic_capture_frames(int enabled);

/* Returns the size of the oldest kept frame, or 0 if there is none. The frame is taken only if it fits. */
size_t wqekit_nic_take_frame(uint8_t* buffer, size_t room);

/* Gives 1 if the queue pair, since its last reset, has failed a WQE only because the NIC does not model it, else 0. */
int wqekit_nic_met_unmodelled_wqe(const char* card, uint32_t qpn);

/* These set the device's counters on an idle queue, so that a test can start just before a wrap. */
int wqekit_nic_preset_queue_pair(const char* card, uint32_t qpn, uint32_t send, uint32_t receive);
int wqekit_nic_preset_completion_queue(const char* card, uint32_t cqn, uint32_t produced);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
