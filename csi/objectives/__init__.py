"""What an encoder is trained to do."""
