"""What predicts the rows that have no label. A guide may cost labels, but never validity."""
