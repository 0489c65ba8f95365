"""The training steps, each with its peers."""
