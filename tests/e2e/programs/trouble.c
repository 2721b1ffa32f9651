// An MPI program in which one rank misbehaves on request, while the others wait for it.
//   trouble HOW RANK       HOW: abort, crash, unfinalized, early or late
//   trouble helper RANK COMMAND
//   trouble gate FILE      all wait for FILE between MPI_Init and an allreduce
//   trouble window         each rank puts its number into its neighbour's window
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int passThroughWindow(int rank, int size) {
  int* cell = NULL;
  MPI_Win window;
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&cell, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  const int received = *cell;
  MPI_Win_free(&window);
  return received;
}

int main(int argc, char** argv) {
  const char* how = argc > 1 ? argv[1] : "";
  const char* which = argc > 2 ? argv[2] : "";
  const char* slot = getenv("_CONDOR_PROCNO");
  const int culprit = slot && strcmp(slot, which) == 0;
  if (culprit && strcmp(how, "early") == 0) return 0;

  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (culprit && strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
  if (culprit && strcmp(how, "crash") == 0) raise(SIGKILL);
  if (culprit && strcmp(how, "unfinalized") == 0) _exit(0);
  if (culprit && strcmp(how, "helper") == 0 && (argc < 4 || system(argv[3]) != 0)) return 1;
  if (strcmp(how, "gate") == 0) {
    printf("waiting %d\n", (int)getpid());
    fflush(stdout);
    while (access(which, F_OK) != 0) usleep(20000);
  }

  int sum = strcmp(how, "window") == 0 ? passThroughWindow(rank, size) : rank;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("sum %d of %d\n", sum, size);
  MPI_Finalize();
  return culprit && strcmp(how, "late") == 0 ? 5 : 0;
}
