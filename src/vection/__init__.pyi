from . import driving as driving
from .core.console import VectionError as VectionError
from .formats.flow import read_flow as read_flow
from .formats.flow import write_flow as write_flow
from .geometry.image.warping import warp as warp
from .geometry.rig.calibration import Calibration as Calibration
from .metrics.flow.colour import flow_to_color as flow_to_color
from .runtime.flow.frames import frames as frames
from .runtime.loading import load as load

__version__: str
