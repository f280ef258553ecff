"""The composition root: command line, environment, logging, wiring, start and shutdown."""
