// Checks what a launcher can break in an MPI library. Rank 0 prints a line for each check that all ranks
// passed.
//   features CHECK...     of point-to-point, collectives, one-sided, io, graph and edges
//   features sessions     a communicator of all ranks, without MPI_Init
//   features subset       the same, after one of some ranks
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank;
static int size;

static int next(void) {
  return (rank + 1) % size;
}

static int previous(void) {
  return (rank + size - 1) % size;
}

static void report(MPI_Comm all, const char* check, int passed) {
  MPI_Allreduce(MPI_IN_PLACE, &passed, 1, MPI_INT, MPI_LAND, all);
  if (rank == 0) printf("%s: %s\n", check, passed ? "ok" : "FAILED");
  fflush(stdout);
}

// Large enough for a rendezvous.
static int pointToPoint(void) {
  enum { count = 100000 };
  static int cells[count];
  for (int at = 0; at < count; ++at) cells[at] = rank + at;
  MPI_Sendrecv_replace(cells, count, MPI_INT, next(), 0, previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return cells[0] == previous() && cells[count - 1] == previous() + count - 1;
}

static int collectives(void) {
  int* sent = calloc((size_t)size, sizeof *sent);
  int* received = calloc((size_t)size, sizeof *received);
  for (int to = 0; to < size; ++to) sent[to] = rank * size + to;
  MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
  int passed = 1;
  for (int from = 0; from < size; ++from) passed = passed && received[from] == from * size + rank;
  free(sent);
  free(received);
  return passed;
}

static int countNodes(void) {
  MPI_Comm node;
  int localRank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &localRank);
  MPI_Comm_free(&node);
  int nodes = localRank == 0;
  MPI_Allreduce(MPI_IN_PLACE, &nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return nodes;
}

static int oneSided(void) {
  static _Alignas(64) int cell = -1;
  MPI_Win window;
  MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, next(), 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  return cell == previous();
}

static int inputAndOutput(void) {
  MPI_File file;
  int found = -1;
  const MPI_Offset width = sizeof rank;
  if (MPI_File_open(MPI_COMM_WORLD, "features.dat",
                    MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                    &file) != MPI_SUCCESS) {
    return 0;
  }
  MPI_File_write_at_all(file, rank * width, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_sync(file);
  MPI_File_read_at_all(file, next() * width, &found, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return found == next();
}

// Open MPI reorders only a graph that is given by its edges.
static int graphReordering(int byEdges) {
  const int degree = 1;
  const int weight = 10;
  const int source = previous();
  const int target = next();
  MPI_Comm graph;
  if (byEdges) {
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &degree, &target, &weight, MPI_INFO_NULL, 1, &graph);
  } else {
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &source, &weight, 1, &target, &weight, MPI_INFO_NULL, 1,
                                   &graph);
  }
  int sum = 0;
  MPI_Comm_rank(graph, &sum);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, graph);
  MPI_Comm_free(&graph);
  return sum == size * (size - 1) / 2;
}

#ifdef MPI_SESSION_NULL
// The odd ranks take no part in the communicator of the even ones.
static int sessions(int evenFirst) {
  MPI_Session session;
  MPI_Group world;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_rank(world, &rank);
  MPI_Group_size(world, &size);
  int passed = 1;
  if (evenFirst && rank % 2 == 0) {
    int members = 1;
    int range[1][3] = {{0, size - 1, 2}};
    MPI_Group even;
    MPI_Comm some;
    MPI_Group_range_incl(world, 1, range, &even);
    MPI_Comm_create_from_group(even, "even", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &some);
    MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, some);
    passed = members == (size + 1) / 2;
    MPI_Comm_free(&some);
    MPI_Group_free(&even);
  }
  MPI_Comm all;
  MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
  report(all, evenFirst ? "subset" : "sessions", passed);
  MPI_Comm_free(&all);
  MPI_Group_free(&world);
  return MPI_Session_finalize(&session);
}
#else
static int sessions(int evenFirst) {
  (void)evenFirst;
  fputs("this MPI has no Sessions\n", stderr);
  return 2;
}
#endif

static int passes(const char* check) {
  if (strcmp(check, "point-to-point") == 0) return pointToPoint();
  if (strcmp(check, "collectives") == 0) return collectives();
  if (strcmp(check, "one-sided") == 0) return oneSided();
  if (strcmp(check, "io") == 0) return inputAndOutput();
  if (strcmp(check, "graph") == 0) return graphReordering(0);
  return strcmp(check, "edges") == 0 && graphReordering(1);
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "sessions") == 0) return sessions(0);
  if (argc == 2 && strcmp(argv[1], "subset") == 0) return sessions(1);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int nodes = countNodes();
  if (rank == 0) printf("%d ranks on %d nodes\n", size, nodes);
  for (int at = 1; at < argc; ++at) report(MPI_COMM_WORLD, argv[at], passes(argv[at]));
  return MPI_Finalize();
}
