"""BirdNET V2.4: its files, its network, and the model `birdnet`."""
