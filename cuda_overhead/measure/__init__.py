"""Start workers and schedule their batches, for one build or for a pair."""
