"""The app's pages. Streamlit runs each as a script."""
