"""Between a pool and the people who label it: ids, sheets and answers."""
