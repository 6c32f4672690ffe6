"""The programs that are raced, and the code that exports them."""
