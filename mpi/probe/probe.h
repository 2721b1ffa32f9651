// The measurements of gangway-probe. Each is the best of several tries, since noise only ever slows one.
//
// The arithmetic loop is portable code, so it compares nodes and is no peak. The triad runs over four times
// the L3 cache, within an eighth of the node's memory and 2 GiB. Messages have up to 4 MiB.
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <time.h>

enum { MOST_DOMAINS = 64 };

// One NUMA domain, with all of its cores at work.
struct domain {
  int numa;
  int cores;
  // GFLOP/s of the slowest core, and GB/s of all together. Both are over CPU time, which no other process
  // takes.
  double arithmetic;
  double memory;
  // The least share of the time for which a core was the probe's.
  double cpu_share;
};

struct link {
  // Microseconds one way, and GB/s in the slower direction.
  double latency;
  double bandwidth;
  // The best that they could be, had neither end waited for a core.
  double least_latency;
  double most_bandwidth;
};

// Measures each domain with arrays of at most `most_bytes` in all, and keeps the better figures in `domains`.
// Gives their number.
int measure_node(struct domain* domains, size_t most_bytes);

// Both ends call it, and get the same answer. `leads` is true on one of them.
struct link measure_link(int peer, int leads);

// Waits without keeping a core from others for long.
void await(MPI_Request* request);

static inline double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
