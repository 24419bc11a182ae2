"""The networks that compute V from pixels: any timm model, and any vision encoder of the transformers library."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ...io.files import read_json
from ...io.hub import Weights, fetch_weights
from ...io.pretrained import load_pretrained
from ...runtime.errors import LatError
from ...tuning.convolutions import tune
from ...tuning.transformer import tune_transformer
from .pooling import cell_weights, pool_boxes


def fetch_backbone(name: str) -> Weights:
    """Finds or downloads a backbone. `name` is a Hub repository, a folder, or a timm name such as `resnet101`."""
    if "/" in name or Path(name).is_dir():
        return fetch_weights(name, "backbone")
    import timm

    try:
        config = timm.models.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError:
        config = None
    if not (config and config.hf_hub_id):
        raise LatError(f"backbone is {name!r}, which is not `detector`, a folder or a pretrained timm model.")
    return fetch_weights(config.hf_hub_id, "backbone")


def load_backbone(weights: Weights, device: torch.device, dtype: torch.dtype, pooled: bool = True) -> "Backbone":
    """A `pooled` backbone is for `encode`, and any other for `encode_boxes`."""
    model_type = read_json(weights.path / "config.json").get("model_type")
    if not model_type:
        return TimmBackbone(weights, device, dtype, pooled)
    from transformers import AutoModel

    kind = SiglipBackbone if model_type.startswith("siglip") else HuggingFaceBackbone
    return kind(load_pretrained(AutoModel, weights, unused=("pooler.", "text_")), weights, device, dtype)


class Backbone(ABC):
    """Its methods take (N, 3, height, width) uint8 images."""

    width: int  # of V

    def __init__(
        self,
        device: torch.device,
        shape: Sequence[int],
        interpolation: str,
        mean: Sequence[float],
        std: Sequence[float],
    ) -> None:
        self.device, self.shape, self.interpolation = device, list(shape), interpolation
        self.mean, self.std = (255 * torch.tensor(each, device=device)[:, None, None] for each in (mean, std))

    @abstractmethod
    def encode(self, pixels: Tensor) -> Tensor:
        """(N, C): one vector for each image."""

    @abstractmethod
    def encode_boxes(self, pixels: Tensor, boxes: Tensor) -> Tensor:
        """(N, R, C): vectors for the same (R, 4) boxes in each image. Their corners are fractions of its size."""

    def stretch(self, pixels: Tensor, side: int | None = None) -> Tensor:
        """Resizes to a square, or else to the size that the model was trained at, ignoring the aspect ratio."""
        from torchvision.transforms.v2.functional import InterpolationMode, resize

        shape = [side, side] if side else self.shape
        return resize(pixels, shape, InterpolationMode(self.interpolation), antialias=True)

    def normalise(self, pixels: Tensor) -> Tensor:
        return (pixels.contiguous(memory_format=torch.channels_last) - self.mean) / self.std


class TimmBackbone(Backbone):
    """A timm image classifier without its last layer."""

    def __init__(self, weights: Weights, device: torch.device, dtype: torch.dtype, pooled: bool) -> None:
        import timm

        try:
            self.model: Any = timm.create_model(f"local-dir:{weights.path}", pretrained=True, num_classes=0)
        except Exception as error:  # the errors of timm and safetensors share no narrower base class
            raise LatError(f"{weights.path} does not load as a timm backbone: {error}") from None
        self.model.eval().to(device)
        if not pooled:
            vars(self.model)["forward"] = self.model.forward_features
        config = timm.data.resolve_model_data_config(self.model)
        super().__init__(device, config["input_size"][1:], config["interpolation"], config["mean"], config["std"])
        probe = torch.zeros(1, *config["input_size"], device=device)
        tune(self.model, lambda: self.model(probe), dtype)
        with torch.no_grad():
            output = self.model(probe)
        self.width = output.shape[1]
        if not pooled and (output.ndim != 4 or self.width != self.model.num_features):
            raise LatError(
                f"{weights.path} gives no channels-first feature map. Choose a convolutional timm model, "
                "or a Hugging Face encoder."
            )

    def encode(self, pixels: Tensor) -> Tensor:
        return self.model(self.normalise(pixels))

    def encode_boxes(self, pixels: Tensor, boxes: Tensor) -> Tensor:
        return torch.stack([pool_boxes(each, boxes, (1, 1)) for each in self.encode(pixels)])


class HuggingFaceBackbone(Backbone):
    """An encoder such as CLIP or DINOv2. If the model has a text tower, V is in that tower's space."""

    def __init__(self, whole: Any, weights: Weights, device: torch.device, dtype: torch.dtype) -> None:
        from transformers import AutoImageProcessor

        self.model = getattr(whole, "vision_model", whole).to(device)
        self.projection = getattr(whole, "visual_projection", torch.nn.Identity()).to(device)
        arguments = inspect.signature(self.model.forward).parameters
        if "pixel_values" not in arguments or "spatial_shapes" in arguments:
            raise LatError(f"{weights.path} is a {whole.config.model_type} model, which does not take plain images.")
        self.any_size = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in arguments else {}
        if whole.config.model_type == "vit":
            self.model.pooler = None  # its checkpoints for classification have no trained pooler

        processor = AutoImageProcessor.from_pretrained(weights.path, trust_remote_code=False)
        probe = processor(images=Image.new("RGB", (64, 64)), return_tensors="pt")["pixel_values"].to(device)
        interpolation = Image.Resampling(processor.resample).name.lower()
        super().__init__(device, probe.shape[2:], interpolation, processor.image_mean, processor.image_std)
        tune_transformer(self.model, dtype)
        with torch.no_grad():
            self.width = self.encode(probe).shape[1]

    def encode(self, pixels: Tensor) -> Tensor:
        return self._image_vectors(self._run(pixels))

    def encode_boxes(self, pixels: Tensor, boxes: Tensor) -> Tensor:
        output = self._run(pixels)
        feature_maps = output.last_hidden_state
        if feature_maps.ndim == 3:
            rows, columns = (side // self.model.config.patch_size for side in pixels.shape[2:])
            patches = feature_maps[:, -rows * columns :]  # class and register tokens come first
            feature_maps = patches.mT.unflatten(2, (rows, columns))
        weights = cell_weights(boxes, (1, 1), *feature_maps.shape[2:])
        is_whole_image = (boxes == boxes.new_tensor([0, 0, 1, 1])).all(1, keepdim=True)
        box_vectors = self._pool(feature_maps.flatten(2).mT, weights)
        return torch.where(is_whole_image, self._image_vectors(output)[:, None], box_vectors)

    def _run(self, pixels: Tensor) -> Any:
        return self.model(self.normalise(pixels), **self.any_size)

    def _image_vectors(self, output: Any) -> Tensor:
        pooled = output.get("pooler_output", output.last_hidden_state[:, 0])
        return self.projection(pooled.flatten(1))

    def _pool(self, patches: Tensor, weights: Tensor) -> Tensor:
        """Pools (N, patches, width) by (R, patches) weights, and maps the result as the model maps a whole image."""
        pooled = weights @ patches
        # CLIP applies its last norm to the class token alone.
        return self.projection(getattr(self.model, "post_layernorm", torch.nn.Identity())(pooled))


class SiglipBackbone(HuggingFaceBackbone):
    """SigLIP pools its patches by attention. For a box, that attention is limited to the patches inside it."""

    def __init__(self, whole: Any, weights: Weights, device: torch.device, dtype: torch.dtype) -> None:
        tower = getattr(whole, "vision_model", whole)
        self.head, tower.head, tower.use_head = tower.head.to(device), None, False  # it runs apart, in float32
        super().__init__(whole, weights, device, dtype)

    def _image_vectors(self, output: Any) -> Tensor:
        patches = output.last_hidden_state
        return self._pool(patches, torch.ones_like(patches[:1, :, 0]))[:, 0]

    def _pool(self, patches: Tensor, weights: Tensor) -> Tensor:
        queries = self.head.probe.expand(len(patches), len(weights), -1)
        # PyTorch's attention works on (patches, N, width), and is many times slower unless that is contiguous.
        patches = patches.transpose(0, 1).contiguous().transpose(0, 1)
        pooled = self.head.attention(queries, patches, patches, attn_mask=weights.log())[0]
        return pooled + self.head.mlp(self.head.layernorm(pooled))
