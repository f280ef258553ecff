"""The adapter for WhatsApp as a linked device.

Apart from `session`, its modules may be imported only after `library.load_neonize`.
"""
