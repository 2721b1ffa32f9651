// Rank 0 prints what its PMIx server says of each rank: node id, local rank, node rank and app number.
#include <pmix.h>
#include <stdio.h>

static long numberOf(const pmix_proc_t* process, const char* key) {
  pmix_value_t* value = NULL;
  // Without this, the client of PMIx 4.2.2 looks for a node id where it never keeps one.
  const pmix_info_t ofTheJob = {.key = PMIX_JOB_INFO, .value = {.type = PMIX_BOOL, .data.flag = true}};
  if (PMIx_Get(process, key, &ofTheJob, 1, &value) != PMIX_SUCCESS) return -1;
  return value->type == PMIX_UINT16 ? (long)value->data.uint16 : (long)value->data.uint32;
}

int main(void) {
  pmix_proc_t self;
  if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS) return 1;
  pmix_proc_t other = self;
  other.rank = PMIX_RANK_WILDCARD;
  const long size = self.rank == 0 ? numberOf(&other, PMIX_JOB_SIZE) : 0;
  for (other.rank = 0; other.rank < size; ++other.rank) {
    printf("%ld %ld %ld %ld\n", numberOf(&other, PMIX_NODEID), numberOf(&other, PMIX_LOCAL_RANK),
           numberOf(&other, PMIX_NODE_RANK), numberOf(&other, PMIX_APPNUM));
  }
  return PMIx_Finalize(NULL, 0) == PMIX_SUCCESS ? 0 : 1;
}
