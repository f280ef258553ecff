"""The checks that `kith doctor` runs."""
