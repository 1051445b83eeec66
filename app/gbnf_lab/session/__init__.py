"""The playground without a screen, and the jobs that all front ends share."""
