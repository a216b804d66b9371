"""Settings of the pictures."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class ViewSettings(Group):
    """What the viewer, the film and the report draw."""
