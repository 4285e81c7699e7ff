"""The two-party protocol, written once for the holder, the querier and the cost counter."""
