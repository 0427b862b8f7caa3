"""The Airflow plugin. Workers load it too, so it imports next to nothing."""

from airflow.plugins_manager import AirflowPlugin


class ChatgradePlugin(AirflowPlugin):
    name = "chatgrade"
