"""How chat commands are declared, parsed, authorised and run."""
