"""The build runtime: stage scheduling, CPU and memory limits, and the workspace."""
