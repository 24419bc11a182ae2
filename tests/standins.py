"""Tiny networks with random weights, in their libraries' own formats, and small inputs."""

import base64
import json

import numpy as np
import skimage.data
import timm
import torch
import transformers
from PIL import Image

from lat.pipeline.detectors.detectron import config_path
from lat.pipeline.store.image_regions import Regions

CLASSES = ["person", "cat", "teddy bear", "television,tv", "cup"]
PIECES = "[PAD] [UNK] [CLS] [SEP] [MASK] how many are there the in person people cat ##s teddy bear television cup a"
LABELS = {"id2label": dict(enumerate(CLASSES)), "label2id": {name: index for index, name in enumerate(CLASSES)}}


def photographs():
    """Landscape, portrait and greyscale."""
    return {
        "landscape": Image.fromarray(skimage.data.coffee()).resize((180, 120)),
        "portrait": Image.fromarray(skimage.data.astronaut()).resize((110, 170)),
        "grey": Image.fromarray(skimage.data.camera()).resize((128, 128)),
    }


def scramble_norms(model):
    """New norms are the identity, which would hide a wrong fold."""
    with torch.no_grad():
        for module in model.modules():
            if getattr(module, "running_var", None) is not None:
                module.running_mean.normal_(0, 0.1)
                module.running_var.uniform_(0.7, 1.3)
                module.weight.uniform_(0.7, 1.3)
                module.bias.normal_(0, 0.1)
    return model.eval()


def scramble(model):
    """Libraries start weights so small that every query gives the same box."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim > 1:
                parameter.normal_(0, parameter[0].numel() ** -0.5)
        for module in model.modules():
            if isinstance(module, torch.nn.Embedding):
                module.weight.normal_(0, 3)
    return scramble_norms(model)


def resnet_config(*stages):
    return transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 16, 32], depths=[1, 1, 1, 1], out_features=list(stages)
    )


def save_detr(folder, seed=0, family="Detr"):
    torch.manual_seed(seed)
    config = getattr(transformers, f"{family}Config")(
        backbone_config=resnet_config("stage3", "stage4"),
        d_model=64,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        num_queries=12,
        **LABELS,
    )
    scramble(transformers.AutoModelForObjectDetection.from_config(config)).save_pretrained(folder)
    processor = getattr(transformers, f"{family}ImageProcessor")
    processor(size={"shortest_edge": 96, "longest_edge": 160}).save_pretrained(folder)


def save_rt_detr(folder):
    torch.manual_seed(0)
    config = transformers.RTDetrConfig(
        backbone_config=resnet_config("stage2", "stage3", "stage4"),
        encoder_in_channels=[16, 16, 32],
        encoder_hidden_dim=32,
        encoder_ffn_dim=32,
        d_model=32,
        decoder_in_channels=[32, 32, 32],
        decoder_ffn_dim=32,
        decoder_layers=2,
        num_queries=12,
        **LABELS,
    )
    scramble(transformers.RTDetrForObjectDetection(config)).save_pretrained(folder)
    transformers.RTDetrImageProcessor(size={"height": 96, "width": 96}).save_pretrained(folder)


def save_yolos(folder):
    torch.manual_seed(0)
    config = transformers.YolosConfig(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        image_size=[96, 160],
        num_detection_tokens=12,
        **LABELS,
    )
    scramble(transformers.YolosForObjectDetection(config)).save_pretrained(folder)
    transformers.YolosImageProcessor(size={"shortest_edge": 96, "longest_edge": 160}).save_pretrained(folder)


def save_backbone(folder):
    torch.manual_seed(0)
    timm.models.save_for_hf(scramble_norms(timm.create_model("test_resnet")), folder, safe_serialization=True)


def save_bert(folder, seed=0):
    torch.manual_seed(seed)
    vocabulary = {piece: index for index, piece in enumerate(PIECES.split())}
    config = transformers.BertConfig(
        vocab_size=len(vocabulary), hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)


TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
TINY_VISION = TINY | {"image_size": 64, "patch_size": 8}


def save_vision_language(folder, family):
    """`family` is OwlViT, Owlv2, Siglip or CLIP."""
    torch.manual_seed(0)
    pieces = [*PIECES.replace(" [SEP]", "").split(), "[SEP]"]  # CLIP and OWL find the end of a text as its highest id
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": len(pieces) - 1}
    text = TINY | ids | {"vocab_size": len(pieces), "max_position_embeddings": 16}
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=TINY_VISION, projection_dim=32)
    model = getattr(transformers, f"{family}ForObjectDetection" if family.startswith("Owl") else f"{family}Model")
    scramble(model(config)).save_pretrained(folder)
    square = {"height": 64, "width": 64}
    getattr(transformers, f"{family}ImageProcessor")(size=square, crop_size=square).save_pretrained(folder)
    transformers.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)


def save_dinov2(folder):
    torch.manual_seed(0)
    scramble(transformers.Dinov2Model(transformers.Dinov2Config(**TINY_VISION))).save_pretrained(folder)
    square = {"height": 64, "width": 64}
    transformers.BitImageProcessor(size=square, crop_size=square).save_pretrained(folder)


def small_config(path, name, classes=80):
    """A config of detectron2's model zoo, on small images and few proposals."""
    model = {"RPN": {"POST_NMS_TOPK_TEST": 30}, "ROI_HEADS": {"NUM_CLASSES": classes}}
    sizes = {"MIN_SIZE_TEST": 128, "MAX_SIZE_TEST": 192}
    path.write_text(json.dumps({"_BASE_": str(config_path(f"{name}.yaml")), "MODEL": model, "INPUT": sizes}))
    return path


def random_regions(random, count, width=6):
    corners = np.sort(random.uniform(0, 50, (count, 2, 2)), axis=1).reshape(count, 4)
    return Regions(
        features=random.normal(size=(count, width)).astype(np.float16),
        boxes=corners.astype(np.float32),
        labels=random.integers(len(CLASSES), size=count, dtype=np.int32),
        scores=random.random(count, np.float32),
        size=(int(random.integers(50, 99)), int(random.integers(50, 99))),
    )


CAPTIONS = ["A cat.", "A cat and a cup.", "Two cats", "A cup and two cats!"]


def write_vqa_folder(folder, per_split=4):
    """Images with VQA v2, HowMany-QA and Karpathy files, named and shaped like the official ones."""
    random, ids = np.random.default_rng(0), {}
    for number, split in enumerate(("train", "val", "test")):
        (folder / f"{split}2014").mkdir(parents=True)
        questions, annotations = [], []
        for image in range(100 * number + 1, 100 * number + 1 + per_split):
            pixels = random.integers(256, size=(12, 16, 3), dtype=np.uint8)
            Image.fromarray(pixels).resize((96, 72)).save(folder / f"{split}2014/COCO_{split}2014_{image:012}.jpg")
            for offset, (text, answer) in enumerate([("How many cats are there?", image % 4), ("Is it a cup?", "no")]):
                key = {"image_id": image, "question_id": 1000 * image + offset}
                questions.append(key | {"question": text})
                answers = [{"answer": str(answer), "answer_id": index + 1} for index in range(10)]
                annotations.append(key | {"answers": answers, "multiple_choice_answer": str(answer)})
        ids[split] = [question["question_id"] for question in questions[::2]]
        (folder / f"v2_OpenEnded_mscoco_{split}2014_questions.json").write_text(json.dumps({"questions": questions}))
        (folder / f"v2_mscoco_{split}2014_annotations.json").write_text(json.dumps({"annotations": annotations}))
    lists = {"train": {"vqa": ids["train"], "visual_genome": []}, "dev": ids["val"], "test": ids["test"]}
    (folder / "question_ids.json").write_text(json.dumps(lists))
    pictures = [
        {"cocoid": number // 1000, "split": split, "sentences": [{"raw": text} for text in CAPTIONS[number % 3 :]]}
        for split, numbers in ids.items()
        for number in numbers
    ]
    (folder / "dataset_coco.json").write_text(json.dumps({"images": pictures}))
    names = sorted(path.name for path in folder.rglob("*.jpg"))
    write_coco(folder / "instances.json", dict.fromkeys(names, (96, 72)))
    return folder


def write_coco(path, sizes):
    """A cat, a larger cup and a crowd on each image."""
    images = [
        {"id": 7 * n, "file_name": name, "width": w, "height": h} for n, (name, (w, h)) in enumerate(sizes.items())
    ]
    boxes = [(17, [5.4, 6, 20, 30], 0), (47, [30, 10.2, 50, 40], 0), (17, [0, 0, 60, 60], 1)]
    annotations = [
        {"image_id": image["id"], "category_id": category, "bbox": box, "iscrowd": crowd}
        for image in images
        for category, box, crowd in boxes
    ]
    categories = [{"id": 47, "name": "cup"}, {"id": 17, "name": "cat"}]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))


def tsv_line(name, regions, lxmert=False):
    def encode(array, dtype=np.float32):
        return base64.b64encode(array.astype(dtype).tobytes()).decode()

    (width, height), scores = regions.size, encode(regions.scores)
    middle = [height, width, encode(regions.labels, np.int64), scores, encode(regions.labels % 2, np.int64), scores]
    cells = [name, *(middle if lxmert else [width, height]), len(regions.boxes), encode(regions.boxes)]
    return "\t".join(map(str, [*cells, encode(regions.features)])) + "\r\n"
