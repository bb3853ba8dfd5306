"""Seeded generators of the transcripts that the benchmark reads."""
