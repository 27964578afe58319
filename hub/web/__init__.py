"""The app: its server, who may do what, the job queues, the 3D view and the pages.

Streamlit puts this folder first on `sys.path`, so no module here may be named like a package that we import.
"""
