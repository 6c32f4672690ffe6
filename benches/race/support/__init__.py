"""What the races and the report share."""
