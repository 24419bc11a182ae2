"""Checkpoints of the real architectures in their official formats, with random weights, for where the real ones can't
be downloaded. They find nothing real. Their speed, and whether two programs agree on them, are real.
"""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import skimage.data
import timm
import torch
from torch import Tensor, nn

from ..pipeline.detectors import genome
from ..pipeline.detectors.networks import detectron as detectron_network
from ..pipeline.detectors.networks.centernet import CenterNetwork
from ..pipeline.detectors.yolo import import_ultralytics
from ..stages.command import run_stage


def picture(height: int, width: int) -> Tensor:
    """(1, 3, height, width) in 0 to 1."""
    pixels = torch.from_numpy(skimage.data.astronaut()).permute(2, 0, 1)[None] / 255
    return nn.functional.interpolate(pixels, (height, width), mode="bilinear", antialias=True)


@torch.no_grad()
def calibrate(model: nn.Module, run: Callable[[], Any], outputs: dict[nn.Module, tuple[float, float]]) -> None:
    """Sets the norms' statistics and each of `outputs`' (mean, spread), since a random network's signal dies out."""

    def fit_norm(norm: Any, inputs: Any) -> None:
        norm.running_mean.copy_(inputs[0].mean((0, 2, 3)))
        norm.running_var.copy_(
            inputs[0].square().mean().expand_as(norm.running_var) * torch.empty_like(norm.bias).uniform_(0.8, 1.2)
        )

    def fit_output(layer: Any, _inputs: Any, output: Tensor) -> Tensor:
        if layer not in outputs:  # a head that pyramid levels share is fitted to the first, which is the largest
            return output
        mean, spread = outputs.pop(layer)
        rows = output.movedim(1, -1).flatten(0, -2)
        gain = spread / (rows - rows.mean(0)).std()
        layer.weight.mul_(gain)
        layer.bias.copy_((layer.bias - rows.mean(0)) * gain + mean)
        return layer.forward(*_inputs)

    hooks = [layer.register_forward_hook(fit_output) for layer in outputs]
    for name, norm in model.named_modules():
        if getattr(norm, "running_var", None) is not None:
            # Weak residual branches, as training leaves them. Strong ones magnify every rounding error.
            nn.init.uniform_(norm.weight, *((0.1, 0.3) if name.endswith(("conv3.norm", "bn2", "bn3")) else (0.8, 1.2)))
            nn.init.normal_(norm.bias, 0.3, 0.1)
            hooks.append(norm.register_forward_pre_hook(fit_norm))
    model.eval()
    run()
    for hook in hooks:
        hook.remove()


def save_backbone(folder: Path, architecture: str = "resnet101") -> None:
    torch.manual_seed(0)
    model = timm.create_model(architecture)
    calibrate(model, lambda: model(4 * picture(224, 224) - 2), {})
    timm.models.save_for_hf(model, str(folder), safe_serialization=True)


def save_yolo(path: Path, architecture: str = "yolov3") -> None:
    import_ultralytics()
    import ultralytics

    torch.manual_seed(0)
    wrapper: Any = (ultralytics.RTDETR if architecture.startswith("rtdetr") else ultralytics.YOLO)(
        f"{architecture}.yaml"
    )
    model = wrapper.model
    outputs: dict[nn.Module, tuple[float, float]] = {}
    for name, target in {"cv2": (0.0, 1.0), "cv3": (-3.0, 1.0)}.items():
        outputs |= {branch[-1]: target for branch in getattr(model.model[-1], name, [])}
    calibrate(model, lambda: model(picture(320, 320)), outputs)
    torch.save({"model": model.half(), "train_args": {"imgsz": 640, "task": "detect"}}, path)


def save_detectron(path: Path, model: Any, logits: tuple[float, float]) -> None:
    """As detectron2's model zoo does: a plain pickle of arrays."""
    targets = {"objectness_logits": (0.0, 1.0), "anchor_deltas": (0.0, 0.2), "bbox_pred": (0.0, 0.2)}
    targets |= {"cls_score": logits}
    outputs = {
        module: targets[key] for name, module in model.named_modules() if (key := name.split(".")[-1]) in targets
    }
    calibrate(model, lambda: model([{"image": 255 * picture(192, 256)[0]}]), outputs)
    arrays = {key: tensor.numpy() for key, tensor in model.state_dict().items()}
    path.write_bytes(pickle.dumps({"model": arrays, "__author__": "stand-in"}, protocol=2))


def save_frcnn(path: Path, config: Path) -> None:
    torch.manual_seed(0)
    model, _ = detectron_network.build(detectron_network.read_config(config))
    save_detectron(path, model, (0.0, 3.0) if hasattr(model, "roi_heads") else (-3.0, 1.0))  # softmax, or sigmoid


def save_genome(folder: Path) -> None:
    torch.manual_seed(0)
    model, _ = genome.build_network(attributes=True)
    model.proposal_generator.post_nms_topk[False] = 16  # enough to calibrate on
    save_detectron(folder / "genome.pkl", model, (0.0, 0.5))
    for name, count in {"classes": genome.CLASSES, "attributes": genome.ATTRIBUTES}.items():
        (folder / f"{name}.txt").write_text("\n".join(f"{name} {index}" for index in range(count)))


def save_centernet(path: Path, stacks: int = 2) -> None:
    """In torch's old format, as the authors' file is."""
    torch.manual_seed(0)
    model: Any = CenterNetwork(stacks)
    heats = [getattr(model, f"{kind}_heats")[-1][1] for kind in ("tl", "br", "ct")]
    outputs = dict.fromkeys(model.output_layers(), (0.4, 0.2)) | dict.fromkeys(heats, (-3.0, 1.0))
    calibrate(model, lambda: model(4 * picture(255, 255) - 2), outputs)
    for layer in heats:  # three keypoints of one class seldom meet among 80 random ones
        layer.bias.data[2:] -= 9
    state = {f"module.{key}": tensor for key, tensor in model.state_dict().items() if "num_batches" not in key}
    torch.save(state, path, _use_new_zipfile_serialization=False)


def standins(folder: Path, detectron2: bool = False) -> None:
    """Writes resnet101, yolov3u.pt and centernet.pkl, and with --detectron2 also frcnn.pkl and genome.pkl."""
    folder.mkdir(parents=True, exist_ok=True)
    save_backbone(folder / "resnet101")
    save_yolo(folder / "yolov3u.pt")
    save_centernet(folder / "centernet.pkl")
    if detectron2:
        from ..pipeline.detectors.detectron import config_path

        save_frcnn(folder / "frcnn.pkl", config_path("COCO-Detection/faster_rcnn_R_101_C4_3x.yaml"))
        save_genome(folder)


if __name__ == "__main__":
    run_stage(standins)
