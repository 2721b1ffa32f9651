/* For tests of what a rank gets.
     launched words        rank 0 prints a line, and then the last rank aborts
     launched grace N      waits for a signal; rank 0 then leaves at once, and the others note it N seconds
   later */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t last;
static volatile sig_atomic_t count;

static void note(int signal) {
  last = signal;
  ++count;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(argv[1], "words") == 0) {
    if (rank == 0) puts("reached step 7");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) MPI_Abort(MPI_COMM_WORLD, 3);
    for (;;) pause();
  }
  const struct sigaction action = {.sa_handler = note};
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGUSR2, &action, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  printf("rank %d waits\n", rank);
  fflush(stdout);
  while (count == 0) usleep(10000);
  if (rank == 0) return 1;
  for (unsigned left = (unsigned)strtol(argv[2], NULL, 10); left > 0;) left = sleep(left);
  printf("rank %d saved after %d of signal %d\n", rank, count, last);
  return 0;
}
