"""From scores to labels and actions."""
