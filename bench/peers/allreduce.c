/* Times as many sums over all ranks as its argument says. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rounds = argc > 1 ? atoi(argv[1]) : 1;
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double start = 0;
  /* The first tenth makes the connections, and is not timed. */
  for (int round = -rounds / 10; round < rounds; round++) {
    if (round == 0) start = MPI_Wtime();
    int value = rank + round, sum;
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (sum != ranks * (ranks - 1) / 2 + ranks * round) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  if (rank == 0) printf("allreduce: %.1f us\n", (MPI_Wtime() - start) * 1e6 / rounds);
  return MPI_Finalize();
}
