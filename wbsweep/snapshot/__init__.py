"""The code of one commit, fixed for a launch's whole life."""
