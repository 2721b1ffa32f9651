/* Each rank writes its own line of one file, with a collective call. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  enum { width = 7 };
  int rank = 0;
  char line[32];
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc != 2 || snprintf(line, sizeof line, "rank %d\n", rank) != width ||
      MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) !=
          MPI_SUCCESS ||
      MPI_File_write_at_all(file, (MPI_Offset)rank * width, line, width, MPI_CHAR, MPI_STATUS_IGNORE) !=
          MPI_SUCCESS) {
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_File_close(&file);
  return MPI_Finalize();
}
