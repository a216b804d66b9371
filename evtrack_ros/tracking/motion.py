"""Two constant-velocity motion models. A point or a velocity in the image is the complex x + iy."""

from __future__ import annotations

from evtrack_ros.settings.tracking import TrackingSettings

MIN_SCATTER_PX2 = 0.02  # no centre is known better than this
SCATTER_WEIGHT = 0.08  # of a new residual in the measured scatter
LAG_WEIGHT = 0.25  # of a new residual in the measured lag
LAG_BY_CHANCE = (
    0.5  # squared; a filter that follows its target stays below it nineteen times in twenty
)
TURN_GAIN = 30.0
MAX_TURN_FACTOR = 3000.0


class Motion:
    """Position and velocity at the latest window's end, and the covariance of each axis."""

    def __init__(self, position: complex, variance: float, settings: TrackingSettings) -> None:
        self.position, self.velocity = position, 0j
        self.position_variance, self.covariance, self.velocity_variance = variance, 0.0, 0.0
        self.settings = settings

    def predict(self, elapsed_s: float) -> None:
        """Move on to the end of the next window."""
        self.position += self.velocity * elapsed_s

    def restart(self, position: complex, velocity: complex) -> None:
        """Go on from another state."""
        self.position, self.velocity = position, velocity

    def correct(self, residual: complex, age_s: float, doubt: float, elapsed_s: float) -> None:
        """Take a measurement, made `age_s` ago, that lay `residual` from the prediction for then.

        `doubt` is variance that it has beyond the usual; `elapsed_s` counts from the one before.
        """
        raise NotImplementedError


class Smoothed(Motion):
    """Believes each measurement, and blends the velocity that it implies into the old one."""

    def correct(self, residual: complex, age_s: float, doubt: float, elapsed_s: float) -> None:
        change = self.settings.velocity_blend * residual / elapsed_s
        self.velocity += change
        self.position += residual + change * age_s


class Kalman(Motion):
    """A Kalman filter that measures both of its noises from its residuals.

    What differs from one residual to the next is the measurement's scatter. What they have in
    common is lag behind a turn, and raises the process noise until it is gone.
    """

    def __init__(self, position: complex, variance: float, settings: TrackingSettings) -> None:
        super().__init__(position, variance, settings)
        self.velocity_variance = (settings.max_speed_px_s / 3) ** 2
        self._scatter = variance
        self._residual = self._lag = 0j
        self._turning = 1.0

    def predict(self, elapsed_s: float) -> None:
        """P = F P F' + q [[t^3/3, t^2/2], [t^2/2, t]]."""
        self.position += self.velocity * elapsed_s
        added = self.settings.agility_px_s**2 * self._turning * elapsed_s
        spread = self.velocity_variance * elapsed_s
        self.position_variance += elapsed_s * (2 * self.covariance + spread + added * elapsed_s / 3)
        self.covariance += spread + added * elapsed_s / 2
        self.velocity_variance += added
        self._turning = 1 + (self._turning - 1) * 0.9

    def correct(self, residual: complex, age_s: float, doubt: float, elapsed_s: float) -> None:
        """H = [1, -age]; K = P H' / S; P = P - K S K'."""
        with_position = self.position_variance - age_s * self.covariance
        with_velocity = self.covariance - age_s * self.velocity_variance
        noise = self._scatter + MIN_SCATTER_PX2 + doubt
        total = with_position - age_s * with_velocity + noise
        position_gain, velocity_gain = with_position / total, with_velocity / total
        self.position += position_gain * residual
        self.velocity += velocity_gain * residual
        self.position_variance -= position_gain * with_position
        self.covariance -= position_gain * with_velocity
        self.velocity_variance -= velocity_gain * with_velocity

        step = abs(residual - self._residual) ** 2 / 4 * self._scatter / total
        self._scatter += SCATTER_WEIGHT * (
            min(1.3 * step, 9 * self._scatter + MIN_SCATTER_PX2) - self._scatter
        )
        self._residual = residual
        self._lag += LAG_WEIGHT * (residual / total**0.5 - self._lag)
        excess = abs(self._lag) ** 2 - LAG_BY_CHANCE
        if excess > 0:
            self._turning = min(self._turning + TURN_GAIN * excess * excess, MAX_TURN_FACTOR)


MODELS: dict[str, type[Motion]] = {"kalman": Kalman, "smoothed": Smoothed}
