"""Every published source in miniature, in its official layout.

COCO's train is images 1 to 8, val 101 to 106 and test 201 and 202. Genome's 1 to 4 are COCO's 8 to 5, its 5 is COCO's
101, and its 6 and 900 to 939 are its own. Genome's question ids collide with VQA's.
"""

import hashlib
import io
import json
import zipfile

import numpy as np
from PIL import Image
from ruamel.yaml import YAML
from standins import CAPTIONS

from lat.pipeline.config.locations import ROOT
from lat.pipeline.io.files import read_yaml

COCO = {"train2014": range(1, 9), "val2014": range(101, 107), "test2015": range(201, 203)}
GENOME = {1: 8, 2: 7, 3: 6, 4: 5, 5: 101, 6: None} | dict.fromkeys(range(900, 940))
GENOME_ANSWERS = {1: "Two.", 2: "3 or 4.", 3: "There is one.", 4: "None."}
GLOVE = "how 1 0 2\ncats 0 1 1\ncat 0 2 1\ncup 3 1 1\nperson 1 1 0\nred 2 0 0\nregion 1 1 1\n"


def picture(seed, size=(96, 72)):
    pixels = np.random.default_rng(seed).integers(256, size=(12, 16, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize(size).save(data := io.BytesIO(), "JPEG")
    return data.getvalue()


def coco_name(part, number):
    return f"{part}/COCO_{part}_{number:012}.jpg"


def genome_name(number):
    return f"VG_100K{'_2' * (number >= 900)}/{number}.jpg"


def vqa_files(prefix, step):
    for part, numbers in COCO.items():
        questions, annotations, title = [], [], part[:-4].capitalize()
        for n in numbers:
            asked = [
                ("How many cats are there?", n % 4, "number"),
                ("Is it a cup?", "no", "yes/no"),
                ("What?", "red", "other"),
            ]
            for offset, (text, answer, kind) in enumerate(asked):
                key = {"image_id": n, "question_id": step * n + offset}
                questions.append(key | {"question": text})
                answers = [{"answer": str(answer), "answer_id": index} for index in range(10)]
                annotations.append(
                    key | {"answers": answers, "multiple_choice_answer": str(answer), "answer_type": kind}
                )
        yield (
            f"{prefix}Questions_{title}_mscoco.zip",
            {f"{prefix}OpenEnded_mscoco_{part}_questions.json": {"questions": questions}},
        )
        yield (
            f"{prefix}Annotations_{title}_mscoco.zip",
            {f"{prefix}mscoco_{part}_annotations.json": {"annotations": annotations}},
        )


def coco_annotations(part):
    images = [{"id": n, "file_name": coco_name(part, n).split("/")[1], "width": 96, "height": 72} for n in COCO[part]]
    boxes = [{"image_id": n, "category_id": 17, "bbox": [5, 6, 20, 30], "iscrowd": 0} for n in COCO[part]]
    captions = [{"image_id": n, "caption": text} for n in COCO[part] for text in CAPTIONS]
    return {
        f"annotations/instances_{part}.json": {
            "images": images,
            "annotations": boxes,
            "categories": [{"id": 17, "name": "cat"}],
        },
        f"annotations/captions_{part}.json": {"images": images, "annotations": captions},
    }


def tally(names, text, **extra):
    return [
        {"image": name, "image_id": 90, "question": text, "question_id": len(text) * 100 + n, "answer": n % 3} | extra
        for n, name in enumerate(names)
    ]


def cocoqa(part, numbers):
    columns = {"img_ids": [*numbers, numbers[0]], "questions": ["how many cats"] * len(numbers) + ["what is it"]}
    columns |= {"answers": ["two"] * len(numbers) + ["cat"], "types": [1] * len(numbers) + [0]}
    return {f"{part}/{name}.txt": "".join(f"{line}\n" for line in lines).encode() for name, lines in columns.items()}


def archives():
    """Each zip's name and members."""
    zips = {f"{part}.zip": {coco_name(part, n): picture(n) for n in numbers} for part, numbers in COCO.items()}
    zips |= dict(vqa_files("v2_", 1000)) | dict(vqa_files("", 10))
    zips["annotations_trainval2014.zip"] = coco_annotations("train2014") | coco_annotations("val2014")
    splits = dict.fromkeys(COCO["train2014"], "train") | dict(
        zip(COCO["val2014"], ["restval", "val", "test"] * 2, strict=True)
    )
    pictures = [
        {
            "cocoid": n,
            "split": split,
            "sentences": [{"raw": text + " again" * (n == 106)} for text in CAPTIONS[n % 3 :]],
        }
        for n, split in splits.items()
    ]
    zips["caption_datasets.zip"] = {"dataset_coco.json": {"images": pictures}, "dataset_flickr8k.json": {}}

    for name, folder in (("images.zip", "VG_100K/"), ("images2.zip", "VG_100K_2/")):
        zips[name] = {
            genome_name(n): picture(1000 + n, (192, 144)) for n in GENOME if genome_name(n).startswith(folder)
        }
    facts = [{"image_id": n, "coco_id": coco, "width": 192, "height": 144} for n, coco in GENOME.items()]
    pairs = [
        {
            "id": n,
            "qas": [
                {"qa_id": 1000 * n, "image_id": n, "question": "How many cups?", "answer": GENOME_ANSWERS.get(n, "2")}
            ],
        }
        for n in GENOME
    ]
    objects = [{"image_id": n, "objects": [{"x": 20, "y": 40, "w": 100, "h": 60, "names": ["cup"]}]} for n in GENOME]
    for name, content in {"image_data": facts, "question_answers": pairs, "objects": objects}.items():
        zips[f"{name}.json.zip"] = {f"{name}.json": content}

    train = {"vqa": [1000 * n for n in COCO["train2014"]], "visual_genome": [1000 * n for n in GENOME_ANSWERS]}
    ids = {"train": train, "dev": [101000, 102000], "test": [103000, 104000, 105000, 106000]}
    zips["HowMany-QA.zip"] = {"HowMany-QA/question_ids.json": ids}
    own = [genome_name(n) for n in range(900, 940)]
    zips["tallyqa.zip"] = {
        "train.json": tally([coco_name("train2014", 1), coco_name("val2014", 102), *own], "How many cats?"),
        "test.json": tally(map(genome_name, (5, 6)), "How many cats?", issimple=True)
        + tally(map(genome_name, (1, 6)), "How many red cups?", issimple=False),
    }
    zips["cocoqa-2015-05-17.zip"] = cocoqa("train", COCO["train2014"]) | cocoqa("test", COCO["val2014"])
    return zips


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(
                zipfile.ZipInfo(name),
                content if isinstance(content, bytes) else json.dumps(content),
                zipfile.ZIP_DEFLATED,
            )
    return data.getvalue()


def publish(site, address, path):
    """Puts the zips in `site`, and writes at `path` the product's list of sources, with `address` for every host."""
    for name, members in archives().items():
        (site / name).write_bytes(zipped(members))
    with zipfile.ZipFile(site / "val2014.zip") as archive:
        archive.extractall(site)

    def moved(url):
        data = (site / (name := url.partition("#")[0].rpartition("/")[2])).read_bytes()
        return f"{address}/{name}#bytes={len(data)}&sha256={hashlib.sha256(data).hexdigest()}"

    sources = {
        key: {"urls": list(map(moved, each["urls"]))} for key, each in read_yaml(ROOT / "data/sources.yaml").items()
    }
    sources["coco_val2014"]["single"] = f"{address}/val2014"
    YAML().dump(sources, path)
    return sources
