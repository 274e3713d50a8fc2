"""The program that runs on the compute node: a job file in, result files out. No AiiDA."""

JOB_FILE = "job.json"
