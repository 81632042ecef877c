"""What a job runs in and asks a scheduler for, and the locks and repairs that let a run survive a kill."""
