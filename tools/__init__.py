"""What the model can call: registry -> availability -> assembly -> execution."""
