"""One module for each `kith` subcommand. Each is imported only when it runs."""
