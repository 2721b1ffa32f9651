#!/bin/sh
# get_orted_cmd.sh SLOT COMMAND...: what openmpiscript gives mpirun in place of ssh. It hands the command to the
# orted_launcher.sh that waits in SLOT, so that the daemon gets whatever the wrapper has set up there.
while [ "${1#-}" != "$1" ]; do shift; done
slot=$1
shift
printf '%s\n' "$*" | "$(dirname "$0")/gangway-rsh" "$slot" \
  'mkfifo "$_CONDOR_SCRATCH_DIR/.orted" 2>/dev/null; cat >"$_CONDOR_SCRATCH_DIR/.orted"'
