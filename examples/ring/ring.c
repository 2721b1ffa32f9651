// Passes a token around all ranks, each adding its number, and checks the total against an allreduce.
//   ring [LAPS]
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const long laps = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;

  long token = 0;
  for (long lap = 0; lap < laps && size > 1; ++lap) {
    if (rank != 0) MPI_Recv(&token, 1, MPI_LONG, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    token += rank;
    MPI_Send(&token, 1, MPI_LONG, next, 0, MPI_COMM_WORLD);
    if (rank == 0) MPI_Recv(&token, 1, MPI_LONG, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  const char* node = getenv("GANGWAY_NODE");
  printf("rank %d on %s passed the token to rank %d\n", rank, node ? node : "this host", next);

  // Ranks that can share memory are on one node.
  MPI_Comm neighbours;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &neighbours);
  int localRank = 0;
  MPI_Comm_rank(neighbours, &localRank);
  const long own[2] = {rank * laps, localRank == 0};
  long sums[2] = {0, 0};
  MPI_Allreduce(own, sums, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);

  const int wrong = rank == 0 && token != sums[0];
  if (rank == 0) {
    printf("ring of %d ranks on %ld nodes: token %ld, allreduce %ld: %s\n", size, sums[1], token, sums[0],
           wrong ? "WRONG" : "ok");
  }
  MPI_Comm_free(&neighbours);
  MPI_Finalize();
  return wrong;
}
