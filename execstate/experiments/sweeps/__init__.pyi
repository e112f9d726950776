from .curves import Curves as Curves, Point as Point
from .experiment import Sweep as Sweep, sweep as sweep
from .figure import save_curves as save_curves
from .settings import SweepSettings as SweepSettings
