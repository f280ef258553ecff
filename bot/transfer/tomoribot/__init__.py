"""Imports TomoriBot's exports of memories and of configuration."""
