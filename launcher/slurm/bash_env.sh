# shellcheck shell=bash
# A Slurm job's $BASH_ENV. bash reads it before a script, and after the profile of "bash -l", which may set the PATH
# anew. So the srun that the script finds is the one beside this file.

# shellcheck source=/dev/null
if [ -r "${GANGWAY_BASH_ENV:-}" ]; then . "$GANGWAY_BASH_ENV"; fi
[ "$(type -P srun)" = "${BASH_SOURCE[0]%/*}/srun" ] || PATH=${BASH_SOURCE[0]%/*}:$PATH
