# Runs the workflow on Slurm; see docs/guides/cluster.md. Any of Snakemake's options can be a key.

default-resources:
  # slurm_account: my-lab
  # slurm_partition: batch  # left out, it is the cluster's default
  # gpu_partition: gpu  # for the jobs that ask for a GPU; left out, it is slurm_partition
  # gpu_gres: "gpu:v100:1"  # asks for the GPU with --gres, and times are estimated for its type; left out, it is --gpus=1
  # qos: normal
  # constraint: avx2
  max_minutes: 1440  # the longest that a job may ask for; one that is cut off continues in its retry
  slurm_extra: "'--signal=TERM@120'"  # the warning on which training saves; docs/guides/cluster.md says what may follow it

# resources: {mem_mb: 64000}  # the most memory that a job may ask for

executor: slurm
jobs: 64  # queued or running at once
retries: 3
keep-going: true
latency-wait: 60  # seconds for a file to appear on the login node
slurm-status-command: squeue  # or sacct, if the cluster has an accounting database
slurm-logdir: logs/slurm
