"""Two motion models. A point or a velocity in the image is the complex x + iy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from cmath import rect

from evtrack_ros.settings.tracking import TrackingSettings

# Measurement noise.
MIN_SCATTER_PX2 = 0.02  # no centre is known better than this
SCATTER_WEIGHT = 0.08  # of a new residual
SCATTER_FACTOR = 2.0  # errors last longer than a window, which their differences do not show
OUTLIER_SIGMAS = 4.0  # a residual counts for no more than this

# Process noise.
TURN_S = 0.5  # how long an acceleration lasts
TURN_RADIUS_PX = 1000.0  # even a gentle curve is a large acceleration at speed
HOVER_PX_S = 200.0  # slower than this, a heading means little
LAG_WEIGHT = 0.25  # of a new residual
LAG_BY_CHANCE = 0.5  # squared; a filter that keeps up is nearly always below it
MANOEUVRE_GAIN, MANOEUVRE_KEPT = 5.0, 0.95  # how the noise rises with lag, and falls again
MAX_AGILITY = 250  # times the calm acceleration


class Motion(ABC):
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

    @abstractmethod
    def correct(self, residual: complex, age_s: float, doubt: float, elapsed_s: float) -> None:
        """Take a measurement, made `age_s` ago, that lay `residual` from the prediction for then.

        `doubt` is variance that it has beyond the usual; `elapsed_s` counts from the one before.
        """


class Smoothed(Motion):
    """Believes each measurement, and blends the velocity that it implies into the old one."""

    def correct(self, residual: complex, age_s: float, doubt: float, elapsed_s: float) -> None:
        change = self.settings.velocity_blend * residual / elapsed_s
        self.velocity += change
        self.position += residual + change * age_s


class Kalman(Motion):
    """A Kalman filter on position, velocity and acceleration that measures its own noises.

    What differs from one residual to the next is the measurement's scatter. What they have in
    common is lag behind a manoeuvre, and raises the process noise until it is gone.
    """

    def __init__(self, position: complex, variance: float, settings: TrackingSettings) -> None:
        super().__init__(position, variance, settings)
        self.velocity_variance = (settings.max_speed_px_s / 3) ** 2
        self._acceleration = 0j
        self._pa, self._va, self._aa = 0.0, 0.0, settings.agility_px_s2**2  # the rest of P
        self._scatter = variance
        self._residual = self._lag = 0j
        self._manoeuvre = 0.0
        self._hardest = (MAX_AGILITY * settings.agility_px_s2) ** 2

    def predict(self, elapsed_s: float) -> None:
        """P = F P F' + Q, with F = [[1, t, 0], [0, 1, t], [0, 0, kept]]."""
        t, kept = elapsed_s, TURN_S / (TURN_S + elapsed_s)
        speed_squared = abs(self.velocity) ** 2
        sideways = (self._acceleration * self.velocity.conjugate()).imag
        turn_rad_s = sideways / (speed_squared + HOVER_PX_S**2)
        half_turn = rect(1, turn_rad_s * t / 2)  # in a curve, acceleration turns with the heading
        gained = self._acceleration * half_turn * t
        self.position += (self.velocity + gained / 2) * t
        self.velocity += gained
        self._acceleration *= kept * half_turn * half_turn

        pv, vv, pa, va, aa = self.covariance, self.velocity_variance, self._pa, self._va, self._aa
        self.position_variance += t * (2 * pv + t * vv)
        self.covariance = pv + t * (vv + pa + t * va)
        self.velocity_variance = vv + t * (2 * va + t * aa)
        self._pa, self._va = kept * (pa + t * va), kept * (va + t * aa)
        turning = speed_squared / TURN_RADIUS_PX
        usual = (self.settings.agility_px_s2**2 + turning**2) * (1 + self._manoeuvre)
        self._aa = kept * kept * aa + (1 - kept * kept) * min(usual, self._hardest)
        self._manoeuvre *= MANOEUVRE_KEPT

    def restart(self, position: complex, velocity: complex) -> None:
        super().restart(position, velocity)
        self._acceleration = 0j

    def correct(self, residual: complex, age_s: float, doubt: float, elapsed_s: float) -> None:
        """H = [1, -age, 0]; S = H P H' + R; K = P H' / S; P = P - K S K'."""
        p = self.position_variance - age_s * self.covariance
        v = self.covariance - age_s * self.velocity_variance
        a = self._pa - age_s * self._va
        noise = SCATTER_FACTOR * self._scatter + MIN_SCATTER_PX2
        s = max(p - age_s * v + noise + doubt, (abs(residual) / OUTLIER_SIGMAS) ** 2)
        gain_p, gain_v, gain_a = p / s, v / s, a / s
        self.position += gain_p * residual
        self.velocity += gain_v * residual
        self._acceleration += gain_a * residual
        self.position_variance -= gain_p * p
        self.covariance -= gain_p * v
        self.velocity_variance -= gain_v * v
        self._pa -= gain_p * a
        self._va -= gain_v * a
        self._aa -= gain_a * a
        self._adapt(residual, noise / s, residual / s**0.5)

    def _adapt(self, residual: complex, noise_share: float, surprise: complex) -> None:
        scatter, step = self._scatter, abs(residual - self._residual) ** 2 / 4 * noise_share
        self._scatter += SCATTER_WEIGHT * (min(step, 6 * scatter + MIN_SCATTER_PX2) - scatter)
        self._residual = residual
        self._lag += LAG_WEIGHT * (surprise - self._lag)
        excess = abs(self._lag) ** 2 - LAG_BY_CHANCE
        if excess > 0:
            self._manoeuvre += MANOEUVRE_GAIN * excess**2
            self._aa = max(self._aa, min(self._aa * (1 + excess / 2), self._hardest))


MODELS: dict[str, type[Motion]] = {"kalman": Kalman, "smoothed": Smoothed}
