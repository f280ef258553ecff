"""Decides, without a model, when the bot answers what nobody put to it: in the modes `sometimes` and `helpdesk`."""
