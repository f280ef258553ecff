"""The files of SillyTavern and its kin: character cards, lorebooks and presets."""
