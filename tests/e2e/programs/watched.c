// MPI programs that look alike from outside, of which only some have something wrong. Rank 1 is the odd one.
//   watched HOW [GATE]     those that end do so once the file GATE is there
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static const char* gate = "";
static int rank;
static volatile double sum;

static int gate_is_open(void) {
  return access(gate, F_OK) == 0;
}

static void* crunch(void* unused) {
  while (!gate_is_open()) {
    for (int step = 0; step < 2000000; ++step) sum = sum + 1;
  }
  return unused;
}

static void read_mesh(const char* how) {
  int cell = 0;
  int ends[2];
  if (strcmp(how, "deadlock") == 0) MPI_Recv(&cell, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (strcmp(how, "blocked") == 0 && pipe(ends) == 0 && read(ends[0], &cell, 1) < 0) exit(9);
  if (strcmp(how, "compute") == 0) crunch(NULL);
  if (strcmp(how, "crash") == 0 && usleep(500000) == 0) raise(SIGSEGV);
  while (strcmp(how, "sleep") == 0 && !gate_is_open()) usleep(200000);
  while (strcmp(how, "clock") == 0 && !gate_is_open()) {
    for (int step = 0; step < 100000; ++step) MPI_Wtime();
  }
  for (int taken = 0; taken < 500 && strcmp(how, "greedy") == 0; ++taken)
    memset(malloc(1 << 20), 1, 1 << 20);  // NOLINT(clang-analyzer-unix.Malloc)
}

// Nothing changes on the stack, and nearly all the time is in one call.
static void exchange_for_ever(void) {
  static int done;
  static long turns;
  while (!done) {
    done = ++turns % 50 == 0 && gate_is_open();
    MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
}

static void* compute_and_send(void* unused) {
  crunch(NULL);
  MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
  return unused;
}

// The first thread waits in MPI for another that computes.
static void wait_for_thread(void) {
  pthread_t thread;
  int got = 0;
  pthread_create(&thread, NULL, compute_and_send, NULL);
  MPI_Recv(&got, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
}

static void crowd(void) {
  pthread_t threads[3];
  for (int at = 0; at < 3; ++at) pthread_create(&threads[at], NULL, crunch, NULL);
  for (int at = 0; at < 3; ++at) pthread_join(threads[at], NULL);
}

static void* drain(void* end) {
  static char bytes[1 << 16];
  while (read(*(int*)end, bytes, sizeof bytes) > 0) usleep(5000);
  return NULL;
}

// Calls that a careless stop would cut short. Any that is fails the program.
static void make_fragile_calls(void) {
  static char bytes[1 << 20];
  const int events = epoll_create1(0);
  int ends[2];
  pthread_t reader;
  if (pipe(ends) != 0 || pthread_create(&reader, NULL, drain, ends) != 0) exit(9);
  while (!gate_is_open()) {
    struct epoll_event event;
    if (epoll_wait(events, &event, 1, 100) != 0) exit(10);
    if (usleep(100000) != 0) exit(11);
    if (write(ends[1], bytes, sizeof bytes) != sizeof bytes) exit(12);
  }
}

static void* drain_at_once(void* end) {
  static char bytes[1 << 16];
  while (read(*(int*)end, bytes, sizeof bytes) > 0) continue;
  return NULL;
}

// It runs most of the time, and so is stopped for samples, but is never long without a call that a stop cuts
// short.
static void write_in_bursts(void) {
  static char bytes[4 << 20];
  const int zeros = open("/dev/zero", O_RDONLY);
  int ends[2];
  pthread_t reader;
  if (pipe(ends) != 0 || pthread_create(&reader, NULL, drain_at_once, ends) != 0) exit(9);
  while (!gate_is_open()) {
    for (int turn = 0; turn < 10; ++turn) {
      if (read(zeros, bytes, sizeof bytes) != sizeof bytes) exit(10);
    }
    if (write(ends[1], bytes, 1 << 18) != 1 << 18) exit(11);
  }
}

static void send_much(void) {
  static char bytes[4 << 20];
  MPI_Bcast(bytes, sizeof bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  while (!gate_is_open()) usleep(100000);
}

int main(int argc, char** argv) {
  const char* how = argv[1];
  if (argc > 2) gate = argv[2];
  int level = 0;
  MPI_Init_thread(&argc, &argv, strcmp(how, "thread") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                  &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  puts("ready");
  fflush(stdout);
  if (strcmp(how, "exchange") == 0) exchange_for_ever();
  if (strcmp(how, "fragile") == 0) make_fragile_calls();
  if (strcmp(how, "bursts") == 0) write_in_bursts();
  if (strcmp(how, "send") == 0) send_much();
  if (rank == 1 && strcmp(how, "thread") == 0) wait_for_thread();
  if (rank == 1 && strcmp(how, "crowd") == 0) crowd();
  if (rank == 1) read_mesh(how);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
