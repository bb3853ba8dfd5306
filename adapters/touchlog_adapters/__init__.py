"""What touchlog knows about coding agents."""
