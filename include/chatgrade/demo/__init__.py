"""A private Postgres and Airflow, filled with sample conversations."""
