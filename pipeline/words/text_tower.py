"""The text tower of a vision-language model, such as SigLIP, CLIP or OWL-ViT."""

from typing import Any

import torch
from filelock import FileLock
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional

from ..config.cache_keys import code_hash
from ..io.files import cache_folder
from ..io.hashing import hash_json
from ..io.hub import Weights
from ..io.staging import staged
from ..runtime.batch_sizes import PHRASES_PER_BATCH
from ..runtime.errors import LatError

OWL_MODELS = ("owlvit", "owlv2")
# OWL-ViT was trained on prompts like these. A text's vector is the mean over them.
OWL_PROMPTS = ("{}", "a photo of a {}")


class TextTower:
    """Gives vectors of length 1, in the space of the model's image vectors.

    OWL-ViT's have a 1 appended, which multiplies the bias at the end of a box's V. So V . text is the box's logit.
    """

    def __init__(self, model: Any, weights: Weights) -> None:
        from transformers import AutoTokenizer

        if not hasattr(model, "get_text_features"):
            raise LatError(f"{weights.path} has no text tower. Choose a model such as SigLIP, CLIP or OWL-ViT.")
        self.model, self.is_owl = model, model.config.model_type in OWL_MODELS
        self.tokenizer = AutoTokenizer.from_pretrained(weights.path, trust_remote_code=False)
        # SigLIP reads its vector off the last position, so it needs the padding that it was trained with.
        self.padding = "max_length" if model.config.model_type.startswith("siglip") else "longest"

    @torch.inference_mode()
    def __call__(self, texts: list[str]) -> Tensor:
        if not self.is_owl:
            return self._encode(texts)
        vectors = torch.stack([self._encode([prompt.format(text) for text in texts]) for prompt in OWL_PROMPTS])
        return functional.pad(functional.normalize(vectors.mean(0)), (0, 1), value=1)

    def _encode(self, texts: list[str]) -> Tensor:
        device, max_tokens = self.model.device, self.model.config.text_config.max_position_embeddings
        by_length = torch.tensor([len(text) for text in texts]).argsort()  # similar lengths need little padding
        vectors = []
        for indices in by_length.split(PHRASES_PER_BATCH[device.type]):
            batch = [texts[index] for index in indices]
            tokens = self.tokenizer(
                batch, padding=self.padding, truncation=True, max_length=max_tokens, return_tensors="pt"
            )
            vectors.append(self.model.get_text_features(tokens["input_ids"].to(device)).pooler_output)
        return functional.normalize(torch.cat(vectors).float())[by_length.argsort()]


def cached_text_vectors(model: Any, weights: Weights, texts: list[str]) -> Tensor:
    """For a detector's class names, which take as long to encode as dozens of images. `model` must be in float32."""
    key = hash_json([weights.sha256, texts, code_hash(("pipeline/words/text_tower.py", "TextTower"))])
    folder = cache_folder() / "texts" / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):  # all workers start at once
        if not folder.is_dir():
            with staged(folder) as unfinished:
                unfinished.mkdir()
                (unfinished / "vectors.safetensors").write_bytes(save({"vectors": TextTower(model, weights)(texts)}))
    return load_file(folder / "vectors.safetensors", str(model.device))["vectors"]
