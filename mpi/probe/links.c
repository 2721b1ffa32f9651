// Latency and bandwidth between two ranks.
//
// A rank that has to wait for a core makes its link look slow. The kernel counts that time, so each figure
// comes with a bound: what it would be with all of both ends' waiting taken off.
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "mpi/probe/probe.h"

enum { LEAST_BYTES = 64 << 10, MOST_BYTES = 4 << 20, PINGS = 50, BANDWIDTH_TRIES = 3 };
// A message is made no larger once it takes this long, and pings end after it.
static const double enough_seconds = 0.03;

static char buffer[MOST_BYTES];

void await(MPI_Request* request) {
  const double began = seconds_on(CLOCK_MONOTONIC);
  for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
    // Sleeping adds a fiftieth at most.
    const double waited = seconds_on(CLOCK_MONOTONIC) - began;
    if (waited < 0.003) {
      sched_yield();
    } else {
      usleep((useconds_t)(1e6 * fmin(waited / 50, 0.002)));
    }
  }
}

static void send_to(int peer, const void* bytes, int count) {
  MPI_Request request;
  MPI_Isend(bytes, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
  await(&request);
}

static void receive_from(int peer, void* bytes, int count) {
  MPI_Request request;
  MPI_Irecv(bytes, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
  await(&request);
}

// For how long this thread has been ready to run without a core.
static double seconds_queued(void) {
  double nanoseconds = 0;
  FILE* file = fopen("/proc/thread-self/schedstat", "re");
  if (file == NULL) return 0;
  if (fscanf(file, "%*f %lf", &nanoseconds) != 1) nanoseconds = 0;
  fclose(file);
  return 1e-9 * nanoseconds;
}

struct timing {
  double fastest;
  // The mean, less the waiting for cores.
  double unexplained;
};

// Times up to `repeats` messages of `bytes`, each with its answer of one byte.
static struct timing lead(int peer, int bytes, int repeats) {
  const double queued = seconds_queued();
  send_to(peer, &bytes, sizeof bytes);
  receive_from(peer, buffer, 1);
  struct timing timing = {.fastest = INFINITY};
  double total = 0;
  int count = 0;
  do {
    const double began = seconds_on(CLOCK_MONOTONIC);
    buffer[0] = 1;
    send_to(peer, buffer, bytes);
    receive_from(peer, buffer, 1);
    const double taken = seconds_on(CLOCK_MONOTONIC) - began;
    timing.fastest = fmin(timing.fastest, taken);
    total += taken;
    ++count;
  } while (count < repeats && (total < enough_seconds || count < 3));
  const double own = seconds_queued() - queued;
  buffer[0] = 0;
  send_to(peer, buffer, 1);
  double theirs = 0;
  receive_from(peer, &theirs, sizeof theirs);
  timing.unexplained = fmin(timing.fastest, fmax(total - own - theirs, 0) / count);
  return timing;
}

// Answers lead() until that names a size of 0.
static void follow(int peer) {
  for (int bytes = 1;;) {
    receive_from(peer, &bytes, sizeof bytes);
    if (bytes == 0) return;
    const double queued = seconds_queued();
    send_to(peer, buffer, 1);
    for (receive_from(peer, buffer, bytes); buffer[0] != 0; receive_from(peer, buffer, bytes))
      send_to(peer, buffer, 1);
    const double own = seconds_queued() - queued;
    send_to(peer, &own, sizeof own);
  }
}

static struct link measure_outwards(int peer) {
  const struct timing ping = lead(peer, 1, PINGS);
  struct link link = {.latency = 0.5e6 * ping.fastest, .least_latency = 0.5e6 * ping.unexplained};
  // The smaller messages open TCP's window, and use up the burst that a rate limit lets through.
  int bytes = LEAST_BYTES;
  while (lead(peer, bytes, 1).unexplained < enough_seconds + ping.fastest && bytes < MOST_BYTES) bytes *= 4;
  for (int try = 0; try < BANDWIDTH_TRIES; ++try) {
    const struct timing timing = lead(peer, bytes, 1);
    if (1e-9 * bytes / timing.fastest <= link.bandwidth) continue;
    link.bandwidth = 1e-9 * bytes / timing.fastest;
    link.most_bandwidth = 1e-9 * bytes / fmax(timing.unexplained, 1e-6);
  }
  const int done = 0;
  send_to(peer, &done, sizeof done);
  return link;
}

struct link measure_link(int peer, int leads) {
  if (!leads) follow(peer);
  const struct link own = measure_outwards(peer);
  if (leads) follow(peer);
  struct link theirs;
  MPI_Sendrecv(&own, sizeof own, MPI_BYTE, peer, 1, &theirs, sizeof theirs, MPI_BYTE, peer, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  return (struct link){fmin(own.latency, theirs.latency), fmin(own.bandwidth, theirs.bandwidth),
                       fmin(own.least_latency, theirs.least_latency),
                       fmin(own.most_bandwidth, theirs.most_bandwidth)};
}
