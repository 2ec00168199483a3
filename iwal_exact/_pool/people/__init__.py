"""Between a pool and the people who label it: batches, sheets and answers."""
