/* Makes a batch script's MPI launcher a step even if the script does not find it on Gangway's part of the
   PATH, as with "$CONDA_PREFIX/bin/mpirun": gangway-mpirun is run in its place.

   The job shell has this preloaded into the script's shell. It takes itself out of LD_PRELOAD at once, and
   puts itself back only for the programs of hook_carriers.h. So no program of the user's is loaded with it,
   or finds it in its environment.

   Shells call exec after vfork(), so nothing here allocates. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpi/mpirun/hook_carriers.h"

static const char preload[] = "LD_PRELOAD=";
static const char standIn[] = "gangway-mpirun";

static char self[PATH_MAX];
/* Of `self`, with its last slash. */
static size_t folderBytes;
static int (*nextExecve)(const char*, char* const[], char* const[]);

static size_t countOf(char* const list[]) {
  size_t count = 0;
  while (list != NULL && list[count] != NULL) ++count;
  return count;
}

/* `countOf(environment)` if there is none. */
static size_t indexOfPreload(char* const environment[]) {
  size_t index = 0;
  while (environment != NULL && environment[index] != NULL &&
         strncmp(environment[index], preload, sizeof preload - 1) != 0)
    ++index;
  return index;
}

/* In place, since bash has an unsetenv() of its own, and takes its variables from the argument of main(). */
static void leavePreload(void) {
  const size_t count = countOf(environ);
  const size_t index = indexOfPreload(environ);
  if (index == count) return;
  char* list = environ[index] + sizeof preload - 1;
  char* last = strrchr(list, ':');
  if (strcmp(last != NULL ? last + 1 : list, self) != 0) return;
  if (last != NULL) {
    *last = '\0';
  } else {
    for (size_t each = index; each < count; ++each) environ[each] = environ[each + 1];
  }
}

/* Another library's constructor may come first, and start a program. */
__attribute__((constructor)) static void begin(void) {
  if (nextExecve != NULL) return;
  nextExecve = dlsym(RTLD_NEXT, "execve");
  Dl_info own;
  if (dladdr(preload, &own) == 0 || own.dli_fname[0] != '/' || strlen(own.dli_fname) >= sizeof self) return;
  stpcpy(self, own.dli_fname);
  folderBytes = (size_t)(strrchr(self, '/') + 1 - self);
  leavePreload();
}

/* A script of such a name is a wrapper. The launcher that it starts is the one to catch. */
static int isLauncher(const char* path) {
  static const char* const names[] = {"mpirun",          "mpiexec",      "mpirun.openmpi",
                                      "mpiexec.openmpi", "mpirun.mpich", "mpiexec.mpich",
                                      "mpiexec.hydra",   "orterun",      "prterun"};
  const char* slash = strrchr(path, '/');
  for (size_t index = 0; index < sizeof names / sizeof *names; ++index) {
    if (strcmp(slash != NULL ? slash + 1 : path, names[index]) == 0)
      return strncmp(path, self, folderBytes) != 0 && access(path, X_OK) == 0 && !isScript(path);
  }
  return 0;
}

static int runAsStep(const char* path, char* const argv[], char* const environment[]) {
  char program[folderBytes + sizeof standIn];
  stpcpy(mempcpy(program, self, folderBytes), standIn);
  const size_t count = countOf(argv);
  char* words[count + 3];
  words[0] = program;
  words[1] = (char*)path;
  for (size_t each = 0; each < count; ++each) words[each + 2] = argv[each];
  words[count + 2] = NULL;
  return nextExecve(program, words, environment);
}

static int runWithHook(const char* path, char* const argv[], char* const environment[]) {
  const size_t count = countOf(environment);
  const size_t index = indexOfPreload(environment);
  const char* before = index < count ? environment[index] : preload;
  char entry[strlen(before) + strlen(self) + 2];
  stpcpy(stpcpy(stpcpy(entry, before), index < count ? ":" : ""), self);
  char* entries[count + 2];
  for (size_t each = 0; each < count; ++each) entries[each] = environment[each];
  entries[count] = entries[count + 1] = NULL;
  entries[index] = entry;
  return nextExecve(path, argv, entries);
}

static int run(const char* path, char* const argv[], char* const environment[]) {
  begin();
  if (isLauncher(path)) return runAsStep(path, argv, environment);
  if (canCarryHook(path) && access(self, R_OK) == 0) return runWithHook(path, argv, environment);
  return nextExecve(path, argv, environment);
}

int execve(const char* path, char* const argv[], char* const environment[]) {
  return run(path, argv, environment);
}

int execv(const char* path, char* const argv[]) {
  return run(path, argv, environ);
}

/* The C library's would not come through execve() above. It still has the last word on each failure, and on a
   script without "#!". */
int execvp(const char* file, char* const argv[]) {
  const char* folder = strchr(file, '/') == NULL ? getenv("PATH") : "";
  while (folder != NULL) {
    const size_t length = strcspn(folder, ":");
    char path[length + strlen(file) + 2];
    stpcpy(stpcpy(mempcpy(path, folder, length), length > 0 ? "/" : ""), file);
    if (access(path, X_OK) == 0) {
      run(path, argv, environ);
      break;
    }
    folder = folder[length] == ':' ? folder + length + 1 : NULL;
  }
  return execvpe(file, argv, environ);
}
