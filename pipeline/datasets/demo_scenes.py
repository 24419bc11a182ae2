"""Composing the demo's scenes from cut-outs of real photographs."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from PIL import Image, ImageOps

CELL, COLUMNS, ROWS = 106, 3, 2
SIZE = CELL * COLUMNS, CELL * ROWS


@dataclass(frozen=True)
class Scene:
    image: Image.Image
    members: list[str]  # keys of the cast, one per cut-out
    boxes: list[tuple[int, int, int, int]]  # x, y, width, height
    colour: str


def compose(script: dict[str, Any], random: Random) -> Scene:
    """One to six cut-outs of up to three kinds, each in a cell of its own so that none is hidden."""
    colour = random.choice(list(script["colours"]))
    texture = _photograph(random.choice(script["textures"])).convert("L")
    left, top = (random.randint(0, whole - part) for whole, part in zip(texture.size, SIZE, strict=True))
    tint = script["colours"][colour]
    patch = texture.crop((left, top, left + SIZE[0], top + SIZE[1]))
    image = ImageOps.colorize(patch, tuple(int(0.7 * value) for value in tint), tuple(tint))

    kinds = random.sample(list(script["cast"]), random.randint(1, 3))
    cells = random.sample(range(COLUMNS * ROWS), random.randint(1, COLUMNS * ROWS))
    members = [random.choice(kinds) for _ in cells]
    boxes = []
    for cell, member in zip(cells, members, strict=True):
        file, cut = random.choice(script["cast"][member]["cuts"])
        side = random.randint(int(0.75 * CELL), CELL - 6)
        piece = ImageOps.contain(_photograph(file).crop(cut), (side, side), Image.Resampling.LANCZOS)
        row, column = divmod(cell, COLUMNS)
        x, y = (
            at * CELL + random.randint(2, CELL - 2 - used) for at, used in zip((column, row), piece.size, strict=True)
        )
        image.paste(ImageOps.mirror(piece) if random.random() < 0.5 else piece, (x, y))
        boxes.append((x, y, *piece.size))
    return Scene(image, members, boxes, colour)


@cache
def _photograph(name: str) -> Image.Image:
    with (files("skimage") / "data" / name).open("rb") as file:
        return Image.open(file).convert("RGB")
