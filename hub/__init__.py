"""What users run: the commands, evaluation, training and the app."""
