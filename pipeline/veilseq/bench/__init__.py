"""`veilseq bench`: measures this machine on made-up sequences, and checks every score."""
