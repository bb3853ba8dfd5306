"""From events to rows: cleaning, merging, and the sums that follow."""
