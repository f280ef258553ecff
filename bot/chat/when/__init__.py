"""Times as people write them, read strictly: a phrase is understood to its last word, or it is refused."""
