"""The history folder: one small record for each launch, meant to be committed."""
