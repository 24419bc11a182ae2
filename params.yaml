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
  # YOLOv3, as in the LAT paper.
  yolo:
    source: pipeline/detectors/yolo.py
    weights: yolov3u.pt # an Ultralytics name, a file or a URL
    backbone: timm/resnet101.a1_in1k
    threshold: 0.7
    min_regions: 0
    max_regions: 100
    side: null # null is the size that it was trained at
  # The paper's Faster-COCO. It needs detectron2: run `make conda`.
  frcnn:
    source: pipeline/detectors/detectron.py
    config: COCO-Detection/faster_rcnn_R_101_C4_3x.yaml # a model zoo name, or a file
    weights: https://dl.fbaipublicfiles.com/detectron2/COCO-Detection/faster_rcnn_R_101_C4_3x/138204752/model_final_298dad.pkl#md5=298dad
    classes: null # a file with one name per line; null is those of the config's data set
    backbone: detector # its own region head, or a timm model on crops
    threshold: 0.7
    min_regions: 0
    max_regions: 100
  # The paper's Faster-VG, with 3,000 classes. No weights are public, so set these three to your own.
  frcnn_vg:
    source: pipeline/detectors/detectron.py
    config: null
    weights: null
    classes: null
    backbone: detector
    threshold: 0.7
    min_regions: 0
    max_regions: 100
  # The bottom-up Visual Genome model, the paper's F-genome. It needs detectron2.
  genome36:
    source: pipeline/detectors/genome.py
    weights: http://nlp.cs.unc.edu/models/faster_rcnn_from_caffe_attr.pkl
    classes: genome # the published list, or a file
    attributes: genome # the same; null for a checkpoint with no attribute head
    backbone: detector
    threshold: 0.2
    min_regions: 36
    max_regions: 36
  genome_10_100:
    source: pipeline/detectors/genome.py
    weights: http://nlp.cs.unc.edu/models/faster_rcnn_from_caffe_attr_original.pkl
    classes: genome
    attributes: genome
    backbone: detector
    threshold: 0.2
    min_regions: 10
    max_regions: 100
  # CenterNet-104 (keypoint triplets).
  centernet:
    source: pipeline/detectors/centernet.py
    weights: https://drive.usercontent.google.com/download?id=1GVN-YrgExbPPcmzn_Lkr49f2IKjodg15&export=download&confirm=t
    backbone: timm/resnet101.a1_in1k
    threshold: 0.7
    min_regions: 0
    max_regions: 100
    mirror: true # also look at the mirror image, as the authors do
  # Boxes that people drew.
  annotated:
    source: pipeline/detectors/annotated.py
    annotations: [] # COCO or Visual Genome files; empty is those in the data set's folder
    backbone: timm/resnet50.a1_in1k@767268603ca0cb0bfe326fa87277f19c419566ef
    max_regions: 100
  # Fixed cells of one feature map.
  grid:
    source: pipeline/detectors/grid.py
    backbone: timm/resnet50.a1_in1k@767268603ca0cb0bfe326fa87277f19c419566ef
    side: 448
    cells: 7 # on each side; 1 is the whole image
  # Features that you already hold.
  imported:
    source: pipeline/detectors/imported.py
    files: [] # bottom-up or LXMERT TSV, or .npz: files, zips or folders
    classes: null # a file with one name per line, or `genome`
    attributes: null
    classifier: null # the detector's checkpoint, to recover labels that the files lack
    background: last # where its background class is: last in detectron2, first in Caffe

embeddings:
  minilm:
    source: pipeline/words/huggingface.py
    weights: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41 # a Hub name, or a folder
    attributes: false # true makes L of "red car" in place of "car", where the regions have attributes
  bert:
    source: pipeline/words/huggingface.py
    weights: google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594
  bert_large:
    source: pipeline/words/huggingface.py
    weights: google-bert/bert-large-uncased@6da4b6a26a1877e173fca3225479512db81a5e5b
  glove:
    source: pipeline/words/glove.py
    weights: https://nlp.stanford.edu/data/wordvecs/glove.6B.zip # a URL, or a .txt, .gz or .zip file
    width: 300
  glove_840b:
    source: pipeline/words/glove.py
    weights: https://nlp.stanford.edu/data/wordvecs/glove.840B.300d.zip
  # Section 6.1.2 (v) of the LAT paper.
  glove_attributes:
    source: pipeline/words/glove.py
    weights: https://nlp.stanford.edu/data/wordvecs/glove.6B.zip
    attributes: true
  # Section 6.1.2 (vi): nothing pretrained, with labels and questions in one learned space or in two.
  onehot_shared:
    source: pipeline/words/onehot.py
    learned: shared
    width: 300
  onehot_separate:
    source: pipeline/words/onehot.py
    learned: separate
    width: 300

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
