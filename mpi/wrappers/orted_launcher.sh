#!/bin/bash
# openmpiscript runs this in every slot. It waits for the command that get_orted_cmd.sh hands it, and becomes
# Open MPI's daemon for the slot.
fifo=$_CONDOR_SCRATCH_DIR/.orted
mkfifo "$fifo" 2>/dev/null

# In slot 0 the wrapper waits for this after its mpirun has ended. If that mpirun never started a daemon here,
# the job would hang; the sign of it is that the wrapper has no other child.
abandoned() {
  [ "$_CONDOR_PROCNO" = 0 ] && [ "$(cat "/proc/$PPID/task/$PPID/children" 2>/dev/null)" = "$$ " ]
}

exec {waiting}<>"$fifo"
strikes=0
until IFS= read -r -t 1 -u "$waiting" piece; do
  command+=$piece
  if abandoned; then strikes=$((strikes + 1)); else strikes=0; fi
  if [ "$strikes" -ge 2 ]; then
    rm -f "$fifo"
    exit 0
  fi
done
command+=$piece
exec {waiting}<&-
rm -f "$fifo"

# Each slot has a daemon of its own, so those on one node must not share segments or cores.
export GANGWAY_GANG_ONE_SLOT=1
# The wrapper would pass a signal on to mpirun, which would kill the ranks. This has it signalled after their end.
: >"${GANGWAY_GANG_SOCKET%/*}/forwards.$PPID"
# Where mpirun's own directory is missing, the daemon falls back to HOME.
if [ "${PWD%/*}" = "${_CONDOR_SCRATCH_DIR%/*}" ]; then export HOME=$PWD; fi
exec /bin/sh -c "${command/ --daemonize/}"
