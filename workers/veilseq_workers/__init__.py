"""What each party runs. Internal: only the names at the top of `veilseq` are public."""
