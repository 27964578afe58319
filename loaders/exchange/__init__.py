"""Datasets on their way to other tools and to the Hugging Face Hub, and back."""
