"""What a pool can say: estimates, its history and the leaderboard."""
