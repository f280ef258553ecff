"""The dashboard: pages that are rendered here, for the owner and for groups' admins."""
