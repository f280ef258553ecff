"""Back ends that turn text into vectors. They need numpy, so import them only where embeddings are on."""
