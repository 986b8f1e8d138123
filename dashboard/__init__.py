"""The Streamlit pages, their charts, and the report."""
