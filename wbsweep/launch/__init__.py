"""The life of a launch: prepare, execute, survey, stop, resume, clean."""
