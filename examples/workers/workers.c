// A master with persistent workers: many small tasks of uneven cost run in one job. Rank 0 gives the next
// task to whichever worker answers. A task is to count the primes in one stretch of numbers.
//   workers [LIMIT]
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { stretch = 10000, noMoreTasks = -1 };

static int isPrime(long number) {
  for (long divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return 0;
  }
  return number >= 2;
}

// Each answer also asks for the next task; the first one is empty.
static void work(long limit) {
  long primes = 0;
  while (1) {
    long first = 0;
    MPI_Sendrecv(&primes, 1, MPI_LONG, 0, 0, &first, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (first == noMoreTasks) return;
    primes = 0;
    for (long number = first; number < first + stretch && number < limit; ++number) primes += isPrime(number);
  }
}

static void direct(long limit, int workers) {
  long total = 0;
  long tasks = 0;
  for (int busy = workers; busy > 0;) {
    long primes = 0;
    MPI_Status status;
    MPI_Recv(&primes, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    total += primes;
    const long first = tasks * stretch < limit ? tasks++ * stretch : noMoreTasks;
    MPI_Send(&first, 1, MPI_LONG, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
    if (first == noMoreTasks) --busy;
  }
  printf("%d workers did %ld tasks: %ld primes below %ld\n", workers, tasks, total, limit);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const long limit = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
  if (size < 2) {
    fprintf(stderr, "workers needs at least two ranks: a master and a worker\n");
  } else if (rank == 0) {
    direct(limit, size - 1);
  } else {
    work(limit);
  }
  MPI_Finalize();
  return size < 2 ? 2 : 0;
}
