# Every setting of the pipeline. docs/settings.md explains each. Unknown keys and values are refused.
# Write no YAML anchors here: `dvc exp run -S` can't see through them.

# The experiment that `dvc repro` runs.
dataset: demo # a key of `datasets`
features: detr # a key of `detectors`
words: minilm # a key of `embeddings`
train: [count_lat] # keys of `models`
seed: 0 # for each model's initial weights and shuffling

datasets:
  demo: # generated scenes: they show that the pipeline works, and their scores compare with nothing
    source: pipeline/datasets/demo.py
    path: pipeline/datasets/demo.yaml # the cast and the wording
    scenes: 360
    seed: 0

detectors:
  # The LAT paper's recipe: confident boxes, and an ImageNet network on each crop.
  detr:
    source: pipeline/detectors/huggingface.py
    weights: facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b # a Hub name, or a folder
    backbone: timm/resnet50.a1_in1k@767268603ca0cb0bfe326fa87277f19c419566ef # a timm model, or `detector`
    threshold: 0.7 # keep the boxes that score this or more,
    min_regions: 0 # topped up with the next best to this many,
    max_regions: 100 # and cut to this many
    short_side: null # null is the detector's published size
    thumbnail_side: 320 # an image with no side longer than this
    max_enlarge: 1.875 # is enlarged at most this many times
    precision: auto # half where the hardware is faster for it, or float32
  # Always 36 boxes, with V pooled from the detector's own feature map.
  detr_36:
    source: pipeline/detectors/huggingface.py
    weights: facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
    backbone: detector
    min_regions: 36
    max_regions: 36
  # 10 to 100 boxes, by the bottom-up features' rule.
  detr_10_100:
    source: pipeline/detectors/huggingface.py
    weights: facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
    backbone: detector
    threshold: 0.2
    min_regions: 10
    max_regions: 100

embeddings:
  minilm:
    source: pipeline/words/huggingface.py
    weights: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41 # a Hub name, or a folder
  bert:
    source: pipeline/words/huggingface.py
    weights: google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594

models:
  # Section 4.1 of the LAT paper, with its optimiser, rate and batch size.
  count_lat:
    source: models/count_lat.py
    task: counting
    lr: 0.0005
    batch_size: 8
    epochs: 10 # the one with the best val score is kept
    width: 512 # d, which the paper does not state
    rank: 11 # k
  # A baseline that never sees the image.
  count_question:
    source: models/count_question.py
    task: counting
    lr: 0.0005
    batch_size: 8
    epochs: 10
    width: 512

# Changing these re-runs nothing.
cluster:
  workers: null # null is one per GPU, or one per four CPU cores
