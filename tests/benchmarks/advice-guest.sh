#!/usr/bin/env bash
# The advice benchmark on cgroup v2, in an emulated guest whose clock counts instructions. That clock is steady, so one
# round is enough. The inputs are made on the host, which is quicker.
set -euo pipefail
# Left out are the commands that take the emulator longest, and two that do little but wait for the disk.
chosen='gcc make-j2 java sort-uniq-sort xz zstd perl numpy-spikes lmdb sqlite-read minimap2-samtools bwa-index python-shared g++
  awk sort sqlite-mmap tar-to-tmpfs perl-writes jq'
export SCALE=${SCALE:-40}
if [[ ${GUEST_OUT-} ]]; then
  cp -r "$WORK/guest-inputs" /scratch/inputs
  sync
  INPUTS=/scratch/inputs RUNS=$GUEST_OUT/runs LOAN=1G WARM_UP=5 ROUNDS=1 exec bash tests/benchmarks/advice.sh
fi
# shellcheck source=tests/benchmarks/advice-commands.bash
. tests/benchmarks/advice-commands.bash
tests/install "${packages[@]}"
(mkdir "$WORK/guest-inputs" && cd "$WORK/guest-inputs" && make_inputs)
exec tests/guest --numa 1 --cpus 2 --mem 2048 --disk --steady --timeout 10000 --out "$WORK/out" -- env WORK="$WORK" \
  TREE="$TREE" SCALE="$SCALE" COMMANDS="${COMMANDS:-$chosen}" bash "$0"
