import logging
from dataclasses import dataclass

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    kind: str
    seat: str
    customer: str


def publish(listeners, event):
    for listener in listeners:
        try:
            listener(event)
        except Exception:
            logger.exception("listener failed on %s", event.kind)
