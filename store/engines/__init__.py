"""Two ways to reach ClickHouse: a server, or chDB in a folder. Both run the same SQL."""
