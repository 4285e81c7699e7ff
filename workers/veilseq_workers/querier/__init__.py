"""The party that holds the queries: evaluator, OT receiver and gRPC client."""
