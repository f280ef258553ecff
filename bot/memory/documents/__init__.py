"""Handles the documents that members add: reads them in a child process, cuts them up, and searches them."""
