#!/bin/sh
# . sshd.sh SLOT SLOTS
#
# mp1script and the older openmpiscript source this in every slot. No sshd is needed, so what remains is what they
# rely on: slot 0 goes on once all slots have come this far, with a line for each in the file `contact`, and the
# other slots have a background job to wait for.

sshd_cleanup() {
  rm -f "$_CONDOR_SCRATCH_DIR/contact"
}
trap sshd_cleanup TERM

# The fields are slot, host, port, user, directory and run.
gangway_contact="$_CONDOR_PROCNO $GANGWAY_NODE 22 $(id -un 2>/dev/null) $PWD $GANGWAY_ATTEMPT"
if [ "$_CONDOR_PROCNO" -eq 0 ]; then
  mkfifo "$_CONDOR_SCRATCH_DIR/.arrivals" 2>/dev/null || :
  {
    printf '%s\n' "$gangway_contact"
    head -n "$((_CONDOR_NPROCS - 1))" 0<>"$_CONDOR_SCRATCH_DIR/.arrivals"
  } | sort -n >"$_CONDOR_SCRATCH_DIR/contact"
  rm -f "$_CONDOR_SCRATCH_DIR/.arrivals"
else
  printf '%s\n' "$gangway_contact" | "$_CONDOR_BIN/libexec/gangway-rsh" 0 \
    'mkfifo "$_CONDOR_SCRATCH_DIR/.arrivals" 2>/dev/null; cat >"$_CONDOR_SCRATCH_DIR/.arrivals"'
  sleep infinity &
fi
