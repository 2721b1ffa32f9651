/* Which programs exec_hook.c is loaded into. Both functions are safe after vfork(). */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Whether `path` is one of the system's own shells, or of its tools that only start another program, or a
   script for one of those. Any other may have another C library, or a sanitizer that must be loaded first. */
int canCarryHook(const char* path);

int isScript(const char* path);

#ifdef __cplusplus
}
#endif
