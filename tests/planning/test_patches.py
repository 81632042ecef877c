"""Inputs that stay out of Snakemake's records, and jobs that Slurm stops listing."""

import asyncio
import logging
import os

import snakemake_executor_plugin_slurm as plugin

from csi.planning.cluster.patch import follow_slurm_jobs


def test_jobs_that_are_hidden_forgotten_or_cancelled_get_a_state_that_the_plugin_acts_on(tmp_path, monkeypatch):
    monkeypatch.setattr(plugin, "query_job_status", plugin.query_job_status)  # so that it is put back
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setenv("SQUEUE_ALL", "")
    monkeypatch.setenv("SQUEUE_PARTITION", "mine")
    follow_slurm_jobs()

    def states(program, script):
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / program).chmod(0o755)
        return asyncio.run(plugin.query_job_status(program, logging.getLogger()))[0]

    hidden = '[ "$SQUEUE_ALL" ] && [ -z "$SQUEUE_PARTITION" ] && echo "1|RUNNING"'
    assert states("squeue", hidden) == {"1": "RUNNING"}
    assert states("squeue", "exit 1") is None
    assert states("squeue", "echo '2|PENDING'") == {"1": "UNKNOWN", "2": "PENDING"}
    assert states("sacct", "echo '2|CANCELLED by 1000'") == {"2": "CANCELLED"}
