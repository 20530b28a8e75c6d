"""The embedded controller: a plan written at launch, and a process for searches that need one."""
