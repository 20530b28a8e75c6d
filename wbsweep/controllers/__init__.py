"""Who picks the next trial: a sweep on the W&B server, or the local controller."""
