"""Builds a detectron2 network from a YAML or Python config, loads its weights, and speeds up its inference."""

import importlib.util
import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from ...io.images import channels_first
from ...io.state_dicts import load_exactly, read_state_dict
from ...runtime.errors import LatError
from ...tuning.convolutions import fold
from ...tuning.precision import lower_precision
from ..base import ShortSideSettings
from .roi_align import roi_align

PROPOSALS_PER_BATCH = {"cpu": 25, "cuda": 1000}  # few enough to stay in a CPU's cache
ANCHORS = "anchor_generator.cell_anchors"

warnings.filterwarnings("ignore", "torch.meshgrid: in an upcoming release")  # about detectron2's code, not the user's


def require_detectron2() -> None:
    if not importlib.util.find_spec("detectron2"):
        raise LatError(
            "This detector needs detectron2, which PyPI does not have. In LAT's checkout, run:\n"
            "  make conda && conda activate ./.conda\n"
            "That installs environment.yml from conda-forge, with the build that suits this machine."
        )


@dataclass(frozen=True)
class InputFormat:
    """How a network expects its images."""

    short: int  # the length that the short side is resized to
    long: int  # the limit on the long side
    channels: str  # "BGR" or "RGB"

    def resize(self, image: Image.Image, settings: ShortSideSettings) -> Tensor:
        """Resizes like detectron2's ResizeShortestEdge. Returns (3, height, width) uint8 pixels."""
        short, long = settings.sides(image.size, self.short, self.long)
        scale = min(short / min(image.size), long / max(image.size))
        width, height = (max(1, int(side * scale + 0.5)) for side in image.size)
        pixels = torch.from_numpy(channels_first(image.resize((width, height), Image.Resampling.BILINEAR)))
        return pixels.flip(0) if self.channels == "BGR" else pixels


def read_config(path: Path) -> Any:
    """Reads a YAML or Python config. Both can run arbitrary code: even the model zoo's YAML files call `eval`."""
    from detectron2.config import LazyConfig, get_cfg
    from detectron2.utils.file_io import PathManager

    PathManager.set_logging(False)  # or else iopath's telemetry, which has no receiver, prints a traceback
    try:
        if path.suffix == ".py":
            return LazyConfig.load(str(path))
        config = get_cfg()
        config.merge_from_file(str(path))
    except Exception as error:  # from YAML, yacs or the config's own code
        raise LatError(f"{path} is not a config that this detectron2 reads: {error}") from None
    return config


def describe_config(config: Any) -> str:
    """The config as text, including what it inherits, for hashing."""
    if _is_yaml(config):
        return config.dump()
    from omegaconf import OmegaConf

    parts = [OmegaConf.to_container(config.model), _input_format(config)]
    return json.dumps(parts, default=lambda value: getattr(value, "__qualname__", None) or repr(value))


def build(config: Any) -> tuple[Any, InputFormat]:
    from detectron2.config import instantiate
    from detectron2.modeling import build_model

    if _is_yaml(config):
        config.MODEL.DEVICE = "cpu"
        model = build_model(config)
    else:
        model = instantiate(config.model)
    return model.eval(), _input_format(config)


def known_classes(config: Any) -> list[str]:
    """The class names of the config's training set. Empty unless that data set is built into detectron2."""
    from detectron2.data import MetadataCatalog

    names = config.DATASETS.TRAIN if _is_yaml(config) else config.dataloader.train.dataset.names
    first = names if isinstance(names, str) else next(iter(names), None)
    return list(MetadataCatalog.get(first).get("thing_classes", [])) if first else []


def class_count(model: Any) -> int:
    return getattr(model, "roi_heads", model).num_classes


def load_weights(model: nn.Module, path: Path) -> None:
    tensors = read_state_dict(path)
    # Old checkpoints include the anchors and the pixel mean and std. Current detectron2 computes those from the config,
    # but the saved values are the ones that the model was trained with.
    for name, buffer in model.named_buffers():
        if (ANCHORS in name or name.startswith("pixel_")) and name in tensors and tensors[name].shape == buffer.shape:
            buffer.copy_(tensors.pop(name))
    load_exactly(model, tensors, path)


def tune(model: Any, dtype: torch.dtype) -> None:
    """Folds batch norms into convolutions, and runs the feature layers in `dtype`. Box coordinates stay in float32."""
    from detectron2.layers import Conv2d

    for module in model.modules():
        if isinstance(module, Conv2d) and getattr(module.norm, "running_var", None) is not None:
            fold(module, module.norm)
            module.norm = None
    for name, module in list(model.named_modules()):
        if name in ("backbone", "proposal_generator.rpn_head.conv", "roi_heads.res5", "roi_heads.box_head"):
            lower_precision(module, dtype)
    if hasattr(getattr(model, "roi_heads", None), "res5"):
        _speed_up_c4(model.roi_heads)


def _speed_up_c4(heads: Any) -> None:
    """A C4 head runs a whole ResNet stage on each proposal, which is most of the detector's work.

    This replaces that step by one that uses our faster RoIAlign, and takes the proposals in small batches.
    """
    from detectron2.layers import ROIAlign
    from detectron2.structures import Boxes

    (pooler,), first = heads.pooler.level_poolers, heads.res5[0]
    aligned = isinstance(pooler, ROIAlign) and pooler.aligned and pooler.sampling_ratio == 0
    step = 1
    if aligned and first.conv1.stride == first.shortcut.stride == (2, 2):
        # 1x1 convolutions with stride 2 ignore every second bin. So pool only the others, and use stride 1.
        step, first.conv1.stride, first.shortcut.stride = 2, (1, 1), (1, 1)

    def pool(feature_map: Tensor, boxes: Tensor) -> Tensor:
        if aligned:
            return roi_align(feature_map, boxes * pooler.spatial_scale, pooler.output_size[0], step)
        return heads.pooler([feature_map[None]], [Boxes(boxes)]).contiguous(memory_format=torch.channels_last)

    def transform(features: list[Tensor], proposals: list[Any]) -> Tensor:
        (maps,) = features
        means = [maps.new_empty(0, heads.res5[-1].out_channels, 1, 1)]
        for feature_map, boxes in zip(maps if aligned else maps.contiguous(), proposals, strict=True):
            for batch in boxes.tensor.split(PROPOSALS_PER_BATCH[maps.device.type]) if len(boxes) else []:
                means.append(heads.res5(pool(feature_map, batch)).mean((2, 3), keepdim=True))
        return torch.cat(means)

    heads._shared_roi_transform = transform


def _is_yaml(config: Any) -> bool:
    return isinstance(config, dict)


def _input_format(config: Any) -> InputFormat:
    if _is_yaml(config):
        return InputFormat(config.INPUT.MIN_SIZE_TEST, config.INPUT.MAX_SIZE_TEST, config.INPUT.FORMAT)
    mapper = config.dataloader.test.mapper
    return InputFormat(mapper.augmentations[0].short_edge_length, mapper.augmentations[0].max_size, mapper.image_format)
