"""`veilseq export`: result sets as text that other tools read."""
