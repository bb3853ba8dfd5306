"""What the touches add up to: who wrote a line, who is behind a commit, and who is in whose way."""
