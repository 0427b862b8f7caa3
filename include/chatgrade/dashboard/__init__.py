"""The dashboard: server-rendered pages. It knows nothing of Airflow; logins and settings are handed in."""
