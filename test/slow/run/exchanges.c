/* What MPI programs do with memory: they send buffers of every size, free them at once, and use windows. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kInFlight = 4, kLongest = 1 << 20, kWindow = 1 << 15 };

static int exchange(int rank, int peer, int bytes) {
  char* buffers[2 * kInFlight];
  MPI_Request requests[2 * kInFlight];
  int wrong = 0;
  for (int at = 0; at < kInFlight; ++at) {
    buffers[at] = malloc(bytes);
    buffers[kInFlight + at] = memset(malloc(bytes), rank + at, bytes);
    MPI_Irecv(buffers[at], bytes, MPI_CHAR, peer, at, MPI_COMM_WORLD, &requests[at]);
    MPI_Isend(buffers[kInFlight + at], bytes, MPI_CHAR, peer, at, MPI_COMM_WORLD, &requests[kInFlight + at]);
  }
  for (int left = 2 * kInFlight, at; left > 0; --left) {
    MPI_Waitany(2 * kInFlight, requests, &at, MPI_STATUS_IGNORE);
    wrong += at < kInFlight && buffers[at][bytes - 1] != peer + at;
    free(memset(buffers[at], -1, bytes));
  }
  return wrong;
}

static int use_window(int rank, int peer) {
  static long exposed[kWindow], own[kWindow];
  const long one = 1;
  long before;
  int wrong = 0;
  MPI_Win window;
  MPI_Win_create(exposed, sizeof exposed, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int words = 1; words < kWindow; words *= 13) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
    own[words - 1] = rank + words;
    MPI_Put(own, words, MPI_LONG, peer, 0, words, MPI_LONG, window);
    MPI_Win_flush(peer, window);
    MPI_Fetch_and_op(&one, &before, MPI_LONG, peer, words - 1, MPI_SUM, window);
    MPI_Win_flush(peer, window);
    MPI_Get(own, words, MPI_LONG, peer, 0, words, MPI_LONG, window);
    MPI_Win_unlock(peer, window);
    wrong += before != rank + words || own[words - 1] != before + 1;
  }
  MPI_Win_free(&window);
  return wrong;
}

int main(int count, char** arguments) {
  int rank, wrong = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int bytes = 1; bytes <= kLongest; bytes *= 4) wrong += exchange(rank, rank ^ 1, bytes);
  wrong += exchange(rank, rank ^ 1, kLongest) + use_window(rank, rank ^ 1);
  printf("rank %d: %d wrong\n", rank, wrong);
  MPI_Finalize();
  return wrong != 0;
}
