"""Consent, opt-outs, the erasure of a member and the purge of a group."""
