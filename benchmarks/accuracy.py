"""The default profile's scores: on fresh draws of the simulator, and on the check scenes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

import evtrack_ros
from benchmarks import inputs
from benchmarks.harness import print_table
from evtrack_ros.simulation import open_scene
from evtrack_ros.simulation.scoring import Scores, score
from evtrack_ros.simulation.tables import read_truth

SCENES = (
    "clean noisy faint sparse distant hover headon close crossing occlusion reentry clutter canopy "
    "flight empty lamps wildlife swarm rain flyby bump flash"
)
TOO_FAINT_TO_LABEL = "faint", "distant", "sparse"
ERRORS = (
    "position_px",
    "velocity_px_s",
    "rotor_error",
)  # summed up by their median, the rest by mean


def summary(name: str, results: Sequence[Scores]) -> dict[str, object]:
    """One row for several runs."""
    row: dict[str, object] = {"scene": name}
    for figure in Scores._fields:
        values = [value for result in results if (value := getattr(result, figure)) is not None]
        average = np.median if figure in ERRORS else np.mean
        row[figure] = round(float(average(values)), 3) if values else None
    return row | {
        "worst idf1": min((it.idf1 for it in results if it.idf1 is not None), default=None)
    }


def rows(scenes: Iterator[tuple[str, list[Scores]]]) -> Iterator[dict[str, object]]:
    """A row for each scene, and one for all."""
    everything: list[Scores] = []
    for name, results in scenes:
        if name in TOO_FAINT_TO_LABEL:
            results = [result._replace(labelled=None) for result in results]
        everything += results
        yield summary(name, results)
    yield summary("all", everything)


def simulated() -> Iterator[tuple[str, list[Scores]]]:
    """Each scene before each of the simulator's sensors."""
    for kind in SCENES.split():
        names = [f"{kind}:{inputs.seed() + step}" for step in range(inputs.SEEDS_PER_SENSOR)]
        yield (
            kind,
            [score(evtrack_ros.track(f"sim:{it}"), open_scene(it).truth(), 4) for it in names],
        )


def check_scenes() -> Iterator[tuple[str, list[Scores]]]:
    """The scenes of another simulator that EVTRACK_TEST_DATA holds."""
    for path in sorted(inputs.RECORDINGS.glob("scenes/*.raw")):
        truth = read_truth(path.with_suffix(".truth.csv"))
        yield path.stem, [score(evtrack_ros.track(path), truth, 4)]


def main() -> None:
    """Print the tables."""
    print_table("Simulated scenes, six draws of each", rows(simulated()))
    if (inputs.RECORDINGS / "scenes").exists():
        print_table("The check scenes", rows(check_scenes()))
