/* MPI's dynamic processes. "spawn [PROGRAM]" fills the universe with children, "doom" with ones that fail,
   and "serve" and "call" meet by a published name. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Merges the two sides, and has rank 0 of the low one print how many there are. */
static void meet(MPI_Comm others, int high, const char* what) {
  MPI_Comm all;
  int rank, count, one = 1;
  MPI_Intercomm_merge(others, high, &all);
  MPI_Comm_rank(all, &rank);
  MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, all);
  if (rank == 0) printf("%s: %d together\n", what, count);
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&others);
}

int main(int argc, char** argv) {
  MPI_Comm others;
  int rank, size, known, *universe;
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&others);
  if (others != MPI_COMM_NULL) {
    if (strcmp(argv[1], "doom") == 0) return 9;
    printf("child %d of %d\n", rank, size);
    meet(others, 1, "");
  } else if (strcmp(argv[1], "serve") == 0) {
    if (rank == 0) {
      MPI_Open_port(MPI_INFO_NULL, port);
      MPI_Publish_name("desk", MPI_INFO_NULL, port);
    }
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
    if (rank == 0) MPI_Unpublish_name("desk", MPI_INFO_NULL, port);
    meet(others, 0, "served");
  } else if (strcmp(argv[1], "call") == 0) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    while (rank == 0 && MPI_Lookup_name("desk", MPI_INFO_NULL, port) != MPI_SUCCESS) usleep(50000);
    if (MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others) != MPI_SUCCESS) return 1;
    meet(others, 1, "");
  } else {
    char* words[] = {argv[1], NULL};
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, (void*)&universe, &known);
    if (!known) return 1;
    if (rank == 0) printf("universe of %d\n", *universe);
    MPI_Comm_spawn(argv[argc > 2 ? 2 : 0], words, *universe - size, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                   MPI_ERRCODES_IGNORE);
    meet(others, 0, "spawned");
  }
  return MPI_Finalize();
}
