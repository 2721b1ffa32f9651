// The smallest MPI program: each rank says where it runs.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  // The pretend nodes of a local pool may all have the same host name.
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);
  const char* node = getenv("GANGWAY_NODE");
  printf("Hello from rank %d of %d on %s\n", rank, size, node ? node : host);

  MPI_Finalize();
  return 0;
}
