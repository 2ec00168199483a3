"""What both learners share about labels: where they come from, and the sample of them."""
