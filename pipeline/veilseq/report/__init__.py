"""`veilseq report`: one offline page about a result set."""
