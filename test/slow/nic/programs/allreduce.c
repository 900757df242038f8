/* Sums a short and a long vector over all ranks, since MPI sends the two in different ways. */
#include <mpi.h>
#include <stdio.h>

enum { kLong = 1 << 16 };

int main(int count, char** arguments) {
  static long values[kLong], sums[kLong];
  int rank, ranks, wrong = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int length = 1; length <= kLong; length *= kLong / 256) {
    for (int index = 0; index < length; ++index) values[index] = (long)(rank + 1) * (index + length);
    MPI_Allreduce(values, sums, length, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    for (int index = 0; index < length; ++index)
      wrong += sums[index] != (long)ranks * (ranks + 1) / 2 * (index + length);
  }
  printf("rank %d of %d: %d wrong\n", rank, ranks, wrong);
  MPI_Finalize();
  return wrong != 0;
}
