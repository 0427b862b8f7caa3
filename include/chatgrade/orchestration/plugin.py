"""The Airflow plugin. Workers load it too, so it imports next to nothing."""

from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from airflow.plugins_manager import AirflowPlugin
from airflow.sdk import conf

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

PREFIX = "/chatgrade"


def airflow_root() -> str:
    """The path under which Airflow is served, with no closing slash."""
    return urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")


def _icon(colour: str, fill: str) -> str:
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="{fill}" stroke="{colour}" '
        'stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round">'
        '<path d="M3 4h18v13H10l-5 4v-4H3z"/><path d="m8.5 10.5 2.5 2.5 4.5-5"/></svg>'
    )
    return f"data:image/svg+xml,{quote(drawing)}"


class LazyDashboard:
    """Builds the dashboard at its first request, which only the API server ever gets."""

    @cached_property
    def app(self) -> "ASGIApp":
        from chatgrade.orchestration.web import dashboard

        return dashboard()

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        await self.app(scope, receive, send)


class ChatgradePlugin(AirflowPlugin):
    name = "chatgrade"
    fastapi_apps = [{"app": LazyDashboard(), "url_prefix": PREFIX, "name": "chatgrade"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "chatgrade",
            "href": f"{airflow_root()}{PREFIX}/",
            "url_route": "chatgrade",
            "destination": "nav",
            "nav_top_level": True,
            "icon": _icon("#34507a", "white"),
            "icon_dark_mode": _icon("#e4e4e7", "none"),
        }
    ]
