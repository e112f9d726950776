"""What a frame shows, and how that is put into words."""

from dataclasses import dataclass
from typing import Literal

Motion = Literal["at rest", "driving", "reaching", "pressing", "withdrawing"]


@dataclass(frozen=True)
class Sight:
    """Things are named by description, never by id."""

    room: str
    facing: str | None
    """The fixture at whose site the robot stands, and on which the camera is centred."""
    door: Literal["open", "closed"] | None
    """That fixture's door, if it has one and it is not part of the way."""
    light: bool
    motion: Motion
    hand: Literal["empty", "full", "unclear", "out of view"]
    held: str | None
    """What is in the hand, if it reads as full."""
    objects: tuple[str, ...]
    """Sorted, each as ``red mug on the oak desk``, ``… in the …``, ``… on the floor`` or bare."""
    furniture: tuple[str, ...]
    """The other fixtures in view, sorted."""

    def caption(self, person: str | None = None) -> str:
        """``person`` is a housemate in view: ``empty-handed``, or ``holding the red mug``."""
        details = [f"door {self.door}"] if self.door else []
        if self.light:
            details.append("light on")
        facing = self.facing or "nothing in particular"
        if details:
            facing += f" ({', '.join(details)})"
        hand = f"holding the {self.held}" if self.hand == "full" else self.hand
        return (
            f"Room: {self.room} | Facing: {facing} | Arm: {self.motion} | Hand: {hand}"
            f" | Objects: {'; '.join(self.objects) or 'none'}"
            f" | Furniture: {'; '.join(self.furniture) or 'none'}"
        ) + (f" | Person: {person}" if person else "")
