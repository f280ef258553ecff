"""How each table of group data is written to an archive, and read from one."""
