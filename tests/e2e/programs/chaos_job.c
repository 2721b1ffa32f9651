// The chaos run's job. It keeps its own account in WORK, on a drive that all hosts share:
//   journal      "start" and "end", and "unwritten" or "unsaved" if a disk refused the output or the result
//   beats/JOB    the attempt's number, 20 times a second for as long as the process really runs
//   locks/       a file for each process, which holds a lock on it while it lives
// It reads INPUT, runs for SECONDS, and writes a line to its output and to the file result.JOB.RANK. With
// "mpi", the ranks add up their numbers again and again meanwhile. Otherwise its status is its attempt's
// number, which shows whose end was recorded.
//   chaos_job WORK INPUT SECONDS plain|mpi
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { beatsPerSecond = 20, beatMicroseconds = 50000, patienceInBeats = 30 * beatsPerSecond, gaveUp = 100 };

static const char* work;
static const char* attempt;
static const char* rank;
static int attemptNumber;
static int beatFile;
static int beatsWanted;
static atomic_int beats;

static int openInWork(const char* folder, const char* name) {
  char path[512];
  snprintf(path, sizeof path, "%s/%s%s", work, folder, name);
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (file < 0) _exit(gaveUp);
  return file;
}

static void note(const char* what) {
  const int journal = openInWork("", "journal");
  dprintf(journal, "%s %s %s\n", what, attempt, rank);
  close(journal);
}

// MPI may wait for ever for a connection that a partition has broken.
static void* keepBeating(void* unused) {
  while (beats < beatsWanted + patienceInBeats) {
    usleep(beatMicroseconds);
    dprintf(beatFile, "%d\n", attemptNumber);
    ++beats;
  }
  _exit(gaveUp);
  return unused;
}

// The sum of all ranks' numbers. It does not spin, since the ranks share few cores.
static int computeTogether(void) {
  int own = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  int sums[2] = {0, 1};
  while (sums[1] > 0) {
    const int mine[2] = {own, beats < beatsWanted};
    MPI_Request request;
    MPI_Iallreduce(mine, sums, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(beatMicroseconds / 5)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return sums[0];
}

int main(int argc, char** argv) {
  attempt = getenv("GANGWAY_ATTEMPT");
  if (argc != 5 || attempt == NULL) return gaveUp;
  work = argv[1];
  rank = getenv("_CONDOR_PROCNO") ? getenv("_CONDOR_PROCNO") : "0";
  beatsWanted = (int)(strtod(argv[3], NULL) * beatsPerSecond);
  const int mpi = strcmp(argv[4], "mpi") == 0;
  const char* lastDot = strrchr(attempt, '.');
  attemptNumber = (int)strtol(lastDot + 1, NULL, 10);
  char job[64];
  char name[128];
  snprintf(job, sizeof job, "%.*s", (int)(lastDot - attempt), attempt);
  snprintf(name, sizeof name, "%s.%s", attempt, rank);
  flock(openInWork("locks/", name), LOCK_EX);
  beatFile = openInWork("beats/", job);
  dprintf(beatFile, "%d\n", attemptNumber);
  note("start");
  pthread_t beater;
  pthread_create(&beater, NULL, keepBeating, NULL);

  char input[64] = "";
  if (read(open(argv[2], O_RDONLY), input, sizeof input - 1) < 0) strcpy(input, "missing");
  const int sum = mpi ? computeTogether() : 0;
  while (beats < beatsWanted) usleep(beatMicroseconds / 5);

  if (dprintf(STDOUT_FILENO, "output of %s\n", attempt) < 0) note("unwritten");
  snprintf(name, sizeof name, "result.%s.%s", job, rank);
  if (dprintf(open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644), "%s %s %d\n", attempt, input, sum) < 0)
    note("unsaved");
  note("end");
  return mpi ? 0 : attemptNumber % 100;
}
