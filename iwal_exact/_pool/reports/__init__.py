"""What a pool can say of its rule: its history, its excess and the leaderboard."""
