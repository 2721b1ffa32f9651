#!/bin/sh
# start_rank.sh PROGRAM ARGUMENT...: an mpirun in a job's script starts each rank through this. mpirun copies its
# own settings to every node; this puts back those that belong to the node that the rank is on.

if [ -n "$GANGWAY_GANG_MEMORY" ]; then
  [ -d "$GANGWAY_GANG_MEMORY" ] || mkdir -p "$GANGWAY_GANG_MEMORY"
  export OMPI_MCA_btl_vader_backing_directory="$GANGWAY_GANG_MEMORY" OMPI_MCA_btl_sm_backing_directory="$GANGWAY_GANG_MEMORY"
  export OMPI_MCA_osc_sm_backing_directory="$GANGWAY_GANG_MEMORY" OMPI_MCA_osc_rdma_backing_directory="$GANGWAY_GANG_MEMORY"
fi

# Wrappers exclude lo. Open MPI refuses that beside the gang's own setting for a machine that has nothing else.
if [ "$OMPI_MCA_btl_tcp_if_include" = lo ]; then unset OMPI_MCA_btl_tcp_if_exclude; fi

# mpirun also finds a program in the working directory.
program=$1
shift
case $program in
  */*) ;;
  *) command -v "$program" >/dev/null || program=./$program ;;
esac

# mpirun itself has one slot's cores and GPUs, but starts the ranks of all the slots on its node.
for variable in $GANGWAY_GANG_GPUS; do export "${variable?}"; done
if [ -n "$GANGWAY_GANG_CPUS" ] && [ "$OMPI_MCA_hwloc_base_binding_policy" = none ]; then
  exec taskset -c "$GANGWAY_GANG_CPUS" "$program" "$@"
fi
exec "$program" "$@"
