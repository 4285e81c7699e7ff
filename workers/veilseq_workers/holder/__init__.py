"""The party that holds the references: garbler, OT sender and gRPC server."""
