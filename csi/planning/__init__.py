"""From config.yaml to settings, runs and jobs."""
