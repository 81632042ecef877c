"""From config.yaml to the runs that it needs."""
