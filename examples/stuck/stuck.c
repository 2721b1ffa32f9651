// A program with a bug, for `gangway inspect --stacks`. Rank 0 sends each rank its part of a mesh, but skips
// one, which waits for its part for ever while the others wait for it.
//   stuck [SKIPPED_RANK]
#include <mpi.h>
#include <stdlib.h>

enum { CELLS = 64 };

static void send_mesh(int ranks, int skipped) {
  const double cells[CELLS] = {0};
  for (int rank = 1; rank < ranks; ++rank) {
    if (rank != skipped) MPI_Send(cells, CELLS, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD);
  }
}

// A function that is inlined has no frame of its own.
__attribute__((noinline)) static double read_mesh(void) {
  double cells[CELLS];
  MPI_Recv(cells, CELLS, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return cells[0];
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double first = 0;
  if (rank == 0) {
    send_mesh(ranks, argc > 1 ? (int)strtol(argv[1], NULL, 10) : ranks - 1);
  } else {
    first = read_mesh();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return first != 0;
}
