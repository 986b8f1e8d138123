"""The script that Streamlit runs for each visit and each click."""

from moodwire.dashboard import server, shell

shell.run(server.served_store())
