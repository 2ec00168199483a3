"""A proof for any exact class that no member beats a rule by more than a tolerance."""
