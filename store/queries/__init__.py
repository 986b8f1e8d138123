"""All the SQL behind the dashboard, the report and the alerts. One SQL serves both engines."""
