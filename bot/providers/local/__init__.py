"""Runs a model on this machine: llama.cpp in a child process, behind the ordinary chat-completions client."""
