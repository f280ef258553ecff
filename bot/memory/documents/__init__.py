"""Documents that members add: read in a child process, cut into passages, and searched each turn."""
