// A node's arithmetic and memory bandwidth, with one thread on each core of a NUMA domain.
#include <hwloc.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "mpi/probe/probe.h"

enum { CHAINS = 16, STEPS = 200000, MEMORY_TRIES = 5 };
// Longer than the period of a cgroup's CPU quota.
static const double arithmetic_seconds = 0.15;

struct worker {
  pthread_t thread;
  hwloc_topology_t topology;
  hwloc_const_cpuset_t core;
  pthread_barrier_t* together;
  size_t length;
  double arithmetic;
  double cpu_share;
  double memory[MEMORY_TRIES];
};

static void fail(const char* what) {
  fprintf(stderr, "gangway-probe: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

static double multiply_and_add(void) {
  static volatile double factor = 0.999999;
  const double scale = factor;
  double chains[CHAINS];
  for (int chain = 0; chain < CHAINS; ++chain) chains[chain] = chain;
  const double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  for (int step = 0; step < STEPS; ++step) {
#pragma GCC unroll 16
    for (int chain = 0; chain < CHAINS; ++chain) chains[chain] = chains[chain] * scale + 0.5;
  }
  volatile double sum = 0;
  for (int chain = 0; chain < CHAINS; ++chain) sum = sum + chains[chain];
  return 2e-9 * CHAINS * STEPS / (seconds_on(CLOCK_THREAD_CPUTIME_ID) - began);
}

// STREAM's triad.
__attribute__((noinline)) static double triad(double* restrict a, const double* restrict b,
                                              const double* restrict c, size_t length) {
  const double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  for (size_t at = 0; at < length; ++at) a[at] = b[at] + 3 * c[at];
  return 3e-9 * sizeof *a * (double)length / (seconds_on(CLOCK_THREAD_CPUTIME_ID) - began);
}

static void* work(void* argument) {
  struct worker* self = argument;
  hwloc_set_cpubind(self->topology, self->core, HWLOC_CPUBIND_THREAD);
  // The first to touch a page gets it in its own domain.
  const size_t length = self->length;
  double* arrays = malloc(3 * length * sizeof *arrays);
  if (arrays == NULL) fail("out of memory");
  for (size_t at = 0; at < 3 * length; ++at) arrays[at] = 1;
  for (int try = 0; try < MEMORY_TRIES; ++try) {
    pthread_barrier_wait(self->together);
    self->memory[try] = triad(arrays, arrays + length, arrays + 2 * length, length);
  }
  free(arrays);

  pthread_barrier_wait(self->together);
  const double began = seconds_on(CLOCK_MONOTONIC);
  const double used = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  do {
    self->arithmetic = fmax(self->arithmetic, multiply_and_add());
  } while (seconds_on(CLOCK_MONOTONIC) < began + arithmetic_seconds);
  self->cpu_share = (seconds_on(CLOCK_THREAD_CPUTIME_ID) - used) / (seconds_on(CLOCK_MONOTONIC) - began);
  return NULL;
}

// Arrays must be several times the caches, or those are what is measured.
static size_t bytes_for(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, size_t most_bytes) {
  double bytes = 0;
  for (hwloc_obj_t cache = NULL; (cache = hwloc_get_next_obj_covering_cpuset_by_type(
                                      topology, cpus, HWLOC_OBJ_L3CACHE, cache)) != NULL;)
    bytes += 4.0 * (double)cache->attr->cache.size;
  return (size_t)fmin(fmax(bytes, 64 << 20), (double)most_bytes);
}

static void measure_domain(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, size_t most_bytes,
                           struct domain* best) {
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  const unsigned cores = hwloc_get_nbobjs_inside_cpuset_by_depth(topology, cpus, depth);
  struct worker* workers = cores > 0 ? calloc(cores, sizeof *workers) : NULL;
  if (workers == NULL) fail("a NUMA domain has no core");
  pthread_barrier_t together;
  pthread_barrier_init(&together, NULL, cores);
  for (unsigned at = 0; at < cores; ++at) {
    workers[at] =
        (struct worker){.topology = topology,
                        .core = hwloc_get_obj_inside_cpuset_by_depth(topology, cpus, depth, at)->cpuset,
                        .together = &together,
                        .length = bytes_for(topology, cpus, most_bytes) / cores / 3 / sizeof(double)};
    if (pthread_create(&workers[at].thread, NULL, work, &workers[at]) != 0) fail("cannot start a thread");
  }
  double arithmetic = INFINITY;
  double cpu_share = 1;
  double memory[MEMORY_TRIES] = {0};
  for (unsigned at = 0; at < cores; ++at) {
    pthread_join(workers[at].thread, NULL);
    arithmetic = fmin(arithmetic, workers[at].arithmetic);
    cpu_share = fmin(cpu_share, workers[at].cpu_share);
    for (int try = 0; try < MEMORY_TRIES; ++try) memory[try] += workers[at].memory[try];
  }
  best->cores = (int)cores;
  best->arithmetic = fmax(best->arithmetic, arithmetic);
  best->cpu_share = fmax(best->cpu_share, cpu_share);
  for (int try = 0; try < MEMORY_TRIES; ++try) best->memory = fmax(best->memory, memory[try]);
  pthread_barrier_destroy(&together);
  free(workers);
}

int measure_node(struct domain* domains, size_t most_bytes) {
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) != 0 ||
      hwloc_topology_set_flags(
          topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) != 0 ||
      hwloc_topology_load(topology) != 0)
    fail("cannot read the node's topology");
  // Memory without cores of its own, such as HBM beside DRAM, is left out.
  hwloc_bitmap_t measured = hwloc_bitmap_alloc();
  int count = 0;
  for (hwloc_obj_t numa = NULL; count < MOST_DOMAINS && (numa = hwloc_get_next_obj_by_type(
                                                             topology, HWLOC_OBJ_NUMANODE, numa)) != NULL;) {
    if (hwloc_bitmap_iszero(numa->cpuset) || hwloc_bitmap_intersects(numa->cpuset, measured)) continue;
    hwloc_bitmap_or(measured, measured, numa->cpuset);
    domains[count].numa = (int)numa->os_index;
    measure_domain(topology, numa->cpuset, most_bytes, &domains[count++]);
  }
  hwloc_bitmap_free(measured);
  hwloc_topology_destroy(topology);
  return count;
}
