from .catalogue import shape_of as shape_of
from .materials import floor_material as floor_material, wall_material as wall_material
from .mesh import Mesh as Mesh, merge as merge
from .parts import (
    Door as Door,
    Material as Material,
    Part as Part,
    Shape as Shape,
    Support as Support,
    Texture as Texture,
)
from .solids import (
    ball as ball,
    box as box,
    cylinder as cylinder,
    lathe as lathe,
    panel as panel,
    prism as prism,
    rounded as rounded,
    sheet as sheet,
    tube as tube,
)
