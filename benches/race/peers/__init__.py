"""The other runtimes, each driven in the way that Rushlight is."""
