"""The pages: the workbench, and a job's report."""
