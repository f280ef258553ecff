"""Data that belongs to the installation and to no group, such as the mappings."""
