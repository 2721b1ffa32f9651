#define _GNU_SOURCE
#include "mpi/mpirun/hook_carriers.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Linux reads no more of a script's first line. */
enum { headBytes = 256 };

static int isCarrier(const char* path) {
  static const char* const names[] = {"bash", "sh",    "dash",   "zsh",     "csh",  "tcsh",    "env",
                                      "nice", "nohup", "stdbuf", "taskset", "time", "timeout", "xargs"};
  if (strncmp(path, "/usr/", 5) == 0) path += 4;
  if (strncmp(path, "/bin/", 5) != 0) return 0;
  for (size_t index = 0; index < sizeof names / sizeof *names; ++index) {
    if (strcmp(path + 5, names[index]) == 0) return 1;
  }
  return 0;
}

/* It points into `head`, and is null unless `path` is a script. */
static const char* interpreterOf(const char* path, char head[headBytes]) {
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return NULL;
  const ssize_t count = pread(file, head, headBytes - 1, 0);
  close(file);
  if (count < 2 || head[0] != '#' || head[1] != '!') return NULL;
  head[count] = '\0';
  char* name = head + 2 + strspn(head + 2, " \t");
  name[strcspn(name, " \t\n")] = '\0';
  return name;
}

int canCarryHook(const char* path) {
  if (isCarrier(path)) return 1;
  char head[headBytes];
  const char* interpreter = interpreterOf(path, head);
  return interpreter != NULL && isCarrier(interpreter);
}

int isScript(const char* path) {
  char head[headBytes];
  return interpreterOf(path, head) != NULL;
}
