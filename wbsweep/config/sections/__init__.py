"""The sections of the defaults file, one for git and one for each target."""
