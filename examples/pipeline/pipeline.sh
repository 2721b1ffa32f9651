#!/bin/bash
# A study as one batch script: gangway batch -N 4 -n 8 pipeline.sh
set -eu

echo "job $GANGWAY_JOB has the nodes $GANGWAY_GANG_NODES"

# Preparation runs once, here on the first node.
mkdir -p results

# A coarse and a fine grid side by side, on half of the slots each.
gangway run -n 4 --name coarse ./heat 128 100 >results/coarse &
coarse=$!
gangway run -n 4 --name fine ./heat 256 100 >results/fine &
wait $!
wait $coarse

# Then the finest on all of them. "mpirun ./heat" would do the same.
gangway run --name finest ./heat 512 100 >results/finest

cat results/{coarse,fine,finest}
