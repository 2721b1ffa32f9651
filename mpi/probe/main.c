// gangway-probe: the MPI program of `gangway probe`, with one rank on each node. It only measures, and
// launcher/probe judges. Rank 0 reads a plan from standard input:
//
//   NODES ROUNDS
//   NAME KIND MIB ARITHMETIC MEMORY BANDWIDTH   for each node: its kind of hardware, the memory that the
//   probe
//                                               may use there, and the last probe's figures or 0
//   PARTNER...                                  for each round: each node's partner by its index, or -1
//
// and prints a line for each NUMA domain and each link:
//
//   domain NODE NUMA CORES ARITHMETIC MEMORY CPU_SHARE
//   link NODE NODE LATENCY BANDWIDTH LEAST_LATENCY MOST_BANDWIDTH
//
// Whatever falls short of the best is measured again in later passes. Nodes that are one machine take turns.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/probe/probe.h"

enum { PASSES = 5, NAME_BYTES = 256 };

struct node {
  char name[NAME_BYTES];
  int kind;
  double mebibytes, arithmetic, memory, bandwidth;
};

struct member {
  int node;
  char machine[40];
};

static int ranks, rank, rounds;
static struct node* nodes;
static int* partners;
static struct member* members;
static int* rank_of_node;

static void quit(const char* reason) {
  fprintf(stderr, "gangway-probe: %s\n", reason);
  MPI_Abort(MPI_COMM_WORLD, 2);
  abort();
}

static void* allocate(int count, size_t size) {
  void* items = calloc((size_t)count + 1, size);
  if (items == NULL) quit("out of memory");
  return items;
}

static void share_plan(void) {
  static const char* const no_plan = "its input is no plan for this gang; use: gangway probe";
  int count = 0;
  if (rank == 0 && (scanf("%d %d", &count, &rounds) != 2 || count != ranks || rounds < 0 || rounds > ranks))
    quit(no_plan);
  MPI_Bcast(&rounds, 1, MPI_INT, 0, MPI_COMM_WORLD);
  nodes = allocate(ranks, sizeof *nodes);
  partners = allocate(rounds * ranks, sizeof *partners);
  for (struct node* node = nodes; rank == 0 && node < nodes + ranks; ++node) {
    if (scanf("%255s %d %lf %lf %lf %lf", node->name, &node->kind, &node->mebibytes, &node->arithmetic,
              &node->memory, &node->bandwidth) != 6)
      quit(no_plan);
  }
  for (int at = 0; rank == 0 && at < rounds * ranks; ++at) {
    if (scanf("%d", &partners[at]) != 1 || partners[at] >= ranks) quit(no_plan);
  }
  MPI_Bcast(nodes, ranks * (int)sizeof *nodes, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Bcast(partners, rounds * ranks, MPI_INT, 0, MPI_COMM_WORLD);
}

static void meet(void) {
  struct member self = {0};
  const char* name = getenv("GANGWAY_NODE");
  while (self.node < ranks && (name == NULL || strcmp(nodes[self.node].name, name) != 0)) ++self.node;
  if (self.node == ranks) quit("this node is not in the plan");
  FILE* boot = fopen("/proc/sys/kernel/random/boot_id", "re");
  if (boot == NULL || fgets(self.machine, sizeof self.machine, boot) == NULL) quit("cannot read the boot id");
  fclose(boot);
  members = allocate(ranks, sizeof *members);
  MPI_Allgather(&self, sizeof self, MPI_BYTE, members, sizeof self, MPI_BYTE, MPI_COMM_WORLD);
  rank_of_node = allocate(ranks, sizeof *rank_of_node);
  for (int each = 0; each < ranks; ++each) rank_of_node[members[each].node] = each;
}

// Each of these two also waits for all ranks.
static void take_largest(double* values, int count) {
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
  await(&request);
}

static int most_of(int value) {
  double most = value;
  take_largest(&most, 1);
  return (int)most;
}

// How many lower ranks on the same machine as `whose` also want a turn.
static int turn_of(int whose, int wants) {
  int* all = allocate(ranks, sizeof *all);
  MPI_Request request;
  MPI_Iallgather(&wants, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD, &request);
  await(&request);
  int turn = 0;
  for (int other = 0; other < whose; ++other)
    turn += all[other] && strcmp(members[other].machine, members[whose].machine) == 0;
  free(all);
  return turn;
}

static int node_falls_short(const struct domain* domains, int count) {
  const struct node* self = &nodes[members[rank].node];
  // For each kind of hardware, the best arithmetic and the best memory bandwidth.
  double* best = allocate(2 * ranks, sizeof *best);
  double* own = best + (ptrdiff_t)2 * (self->kind % ranks);
  for (int at = 0; at < count; ++at) {
    own[0] = fmax(own[0], domains[at].arithmetic);
    own[1] = fmax(own[1], domains[at].memory);
  }
  take_largest(best, 2 * ranks);
  int short_of = count == 0;
  for (int at = 0; at < count; ++at) {
    short_of |= domains[at].arithmetic < 0.9 * fmax(own[0], self->arithmetic) ||
                domains[at].memory < 0.9 * fmax(own[1], self->memory) || domains[at].cpu_share < 0.8;
  }
  free(best);
  return short_of;
}

static int pass_over_nodes(struct domain* domains, int count) {
  const int wants = node_falls_short(domains, count);
  const int turn = turn_of(rank, wants);
  const int turns = most_of(wants ? turn + 1 : 0);
  for (int at = 0; at < turns; ++at) {
    if (wants && at == turn) count = measure_node(domains, (size_t)nodes[members[rank].node].mebibytes << 20);
    most_of(0);
  }
  return count;
}

static void keep_better(struct link* best, struct link next) {
  if (best->bandwidth == 0 || next.latency < best->latency) {
    best->latency = next.latency;
    best->least_latency = next.least_latency;
  }
  if (next.bandwidth > best->bandwidth) {
    best->bandwidth = next.bandwidth;
    best->most_bandwidth = next.most_bandwidth;
  }
}

static void pass_over_links(struct link* links) {
  // The best bandwidth, and the inverse of the best latency.
  double best[2] = {nodes[members[rank].node].bandwidth, 0};
  for (int round = 0; round < rounds; ++round) {
    best[0] = fmax(best[0], links[round].bandwidth);
    if (links[round].latency > 0) best[1] = fmax(best[1], 1 / links[round].latency);
  }
  take_largest(best, 2);
  for (int round = 0; round < rounds; ++round) {
    const int partner = partners[round * ranks + members[rank].node];
    const int peer = partner < 0 ? rank : rank_of_node[partner];
    struct link* link = &links[round];
    const int wants = peer != rank && (link->bandwidth <= 0.6 * best[0] || link->latency * best[1] > 3);
    const int turn = turn_of(peer < rank ? peer : rank, wants && rank < peer);
    const int turns = most_of(wants ? turn + 1 : 0);
    for (int at = 0; at < turns; ++at) {
      if (wants && at == turn) keep_better(link, measure_link(peer, rank < peer));
      most_of(0);
    }
  }
}

static void report(const struct domain* domains, const struct link* links) {
  const int domain_bytes = MOST_DOMAINS * sizeof *domains;
  const int link_bytes = rounds * (int)sizeof *links;
  struct domain* all_domains = allocate(rank == 0 ? ranks : 0, (size_t)domain_bytes);
  struct link* all_links = allocate(rank == 0 ? ranks * rounds : 0, sizeof *links);
  MPI_Gather(domains, domain_bytes, MPI_BYTE, all_domains, domain_bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Gather(links, link_bytes, MPI_BYTE, all_links, link_bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  for (int each = 0; rank == 0 && each < ranks; ++each) {
    const int node = members[each].node;
    for (int at = each * MOST_DOMAINS; at < (each + 1) * MOST_DOMAINS && all_domains[at].cores > 0; ++at) {
      const struct domain* d = &all_domains[at];
      printf("domain %d %d %d %.4g %.4g %.3f\n", node, d->numa, d->cores, d->arithmetic, d->memory,
             d->cpu_share);
    }
    for (int round = 0; round < rounds; ++round) {
      const struct link* l = &all_links[each * rounds + round];
      const int partner = partners[round * ranks + node];
      if (partner <= node) continue;
      printf("link %d %d %.4g %.4g %.4g %.4g\n", node, partner, l->latency, l->bandwidth, l->least_latency,
             l->most_bandwidth);
    }
  }
  free(all_domains);
  free(all_links);
}

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  share_plan();
  meet();
  struct domain domains[MOST_DOMAINS] = {0};
  struct link* links = allocate(rounds, sizeof *links);
  for (int pass = 0, count = 0; pass < PASSES; ++pass) {
    count = pass_over_nodes(domains, count);
    pass_over_links(links);
  }
  report(domains, links);
  free(links);
  MPI_Finalize();
  return 0;
}
