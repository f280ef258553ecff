"""The steps of `kith setup`, which ask questions and save the answers to `.env`."""
