/* Makes MPICH's launcher, Hydra, start each rank through gangway-rank, as Open MPI's can simply be told to.
   The spawn layer has it preloaded into Hydra's proxies. The ranks do not get it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char proxyName[] = "hydra_pmi_proxy";

/* The spawn layer put it last. */
static void stopPreloading(const char* self) {
  char* list = getenv("LD_PRELOAD");
  char* own = list != NULL ? strstr(list, self) : NULL;
  if (own == NULL) return;
  if (own == list) {
    unsetenv("LD_PRELOAD");
  } else {
    own[-1] = '\0';
  }
}

/* A proxy gives up if it cannot enter its launcher's directory. Where that is in another node's scratch
   directory, the spawn layer names it, and has started the proxy in this node's counterpart. */
int chdir(const char* path) {
  if (syscall(SYS_chdir, path) == 0) return 0;
  const char* launchers = getenv("GANGWAY_GANG_CALLERS_DIRECTORY");
  return launchers != NULL && strcmp(path, launchers) == 0 ? 0 : -1;
}

/* A proxy calls it in a child that already has the rank's environment. */
int execvp(const char* file, char* const argv[]) {
  Dl_info self;
  if (strcmp(program_invocation_short_name, proxyName) != 0 || getenv("PMI_RANK") == NULL ||
      dladdr(proxyName, &self) == 0) {
    return execvpe(file, argv, environ);
  }
  stopPreloading(self.dli_fname);
  char starter[PATH_MAX];
  const int folder = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
  snprintf(starter, sizeof starter, "%.*s/gangway-rank", folder, self.dli_fname);
  size_t count = 1;
  while (argv[count] != NULL) ++count;
  char* words[count + 2];
  words[0] = starter;
  words[1] = (char*)file;
  for (size_t index = 1; index <= count; ++index) words[index + 1] = argv[index];
  return execv(starter, words);
}
