"""What a trained model holds, and the file that stores it."""
