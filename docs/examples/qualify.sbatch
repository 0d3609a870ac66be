#!/usr/bin/env bash
# Runs one shard of a plan in each task of a Slurm job array. From a folder that every node sees:
#
#   sbatch --wait --gpus=1 qualify.sbatch nightly.toml shards/tonight
#   llamaqual merge shards/tonight/* --out nights/tonight
#
# The exit code of merge is the verdict. Give --array=1-N for another number of shards.
# A task has its node to itself, since a neighbour would spoil its timings.
#SBATCH --job-name=llamaqual
#SBATCH --array=1-4
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --time=4:00:00
#SBATCH --output=llamaqual-%A-%a.log
#SBATCH --open-mode=append
set -euo pipefail

plan=${1:?give a plan and a folder for the shards}
shards=${2:?give a plan and a folder for the shards}
shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))

# With --resume, a task that is requeued after its node went down goes on where it was.
exec llamaqual run "$plan" --shard "$shard/$SLURM_ARRAY_TASK_COUNT" --out "$shards/$shard" --resume
