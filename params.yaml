# Every setting of the pipeline. docs/settings.md explains each. Unknown keys and values are refused.
# Write no YAML anchors here: `dvc exp run -S` can't see through them.

# The experiment that `dvc repro` runs.
dataset: demo # a key of `datasets`
features: detr # a key of `detectors`
words: minilm # a key of `embeddings`
train: [count_lat, count_sum, updn_lat_small, caption_lat_small] # keys of `models`
self_critical: [] # captioners of `train` to train further on CIDEr-D, each as KEY_scst
seed: 0 # for each model's initial weights and shuffling
seeds: 1 # how many times each model is trained, with the seeds from that one upwards

datasets:
  demo: # generated scenes: they show that the pipeline works, and their scores compare with nothing
    source: pipeline/datasets/demo.py
    path: pipeline/datasets/demo.yaml # the cast and the wording
    scenes: 264
    seed: 0
  # Published data sets. data/sources.yaml has their URLs, and takes the paths of copies that you already hold.
  coco_mini: {source: pipeline/datasets/coco_mini.py, path: data/sources.yaml, images: 2000}
  vqa_v1: {source: pipeline/datasets/vqa_published.py, path: data/sources.yaml, version: 1}
  vqa_v2: {source: pipeline/datasets/vqa_published.py, path: data/sources.yaml}
  vqa_v2_full: {source: pipeline/datasets/vqa_published.py, path: data/sources.yaml, test: true, genome: true}
  howmanyqa: {source: pipeline/datasets/howmanyqa_published.py, path: data/sources.yaml}
  howmanyqa_vqa: {source: pipeline/datasets/howmanyqa_published.py, path: data/sources.yaml, train_on: vqa}
  howmanyqa_genome:
    source: pipeline/datasets/howmanyqa_published.py
    path: data/sources.yaml
    train_on: genome
    boxes: true
  tallyqa: {source: pipeline/datasets/tallyqa.py, path: data/sources.yaml}
  tallyqa_simple: {source: pipeline/datasets/tallyqa.py, path: data/sources.yaml, only: simple}
  tallyqa_complex: {source: pipeline/datasets/tallyqa.py, path: data/sources.yaml, only: complex}
  cocoqa: {source: pipeline/datasets/cocoqa.py, path: data/sources.yaml}
  # `ids` is a text file with one question id per line, which you supply.
  countqa_vqa: {source: pipeline/datasets/countqa.py, path: data/sources.yaml, of: vqa_v1, ids: null}
  countqa_cocoqa: {source: pipeline/datasets/countqa.py, path: data/sources.yaml, of: cocoqa, ids: null}
  karpathy: {source: pipeline/datasets/coco_captions.py, path: data/sources.yaml}
  coco_captions: {source: pipeline/datasets/coco_captions.py, path: data/sources.yaml, split: official}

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
  # OWL-ViT, whose V can be scored against any text with `words: owl`.
  owl:
    source: pipeline/detectors/owl.py
    weights: google/owlvit-base-patch32@cbc355fb364588351c5d51c7f74465e8e7ec6f72 # any OWL-ViT or OWLv2
    classes: null # the names to label regions with: a file, `genome`, or null for 501 everyday things
    backbone: detector
    max_overlap: 1.0 # of two boxes whose IoU is higher, only the better one is kept
    threshold: 0.0
    max_regions: 200
  # Bottom-up regions for the papers' models.
  owl_36:
    source: pipeline/detectors/owl.py
    weights: google/owlvit-base-patch32@cbc355fb364588351c5d51c7f74465e8e7ec6f72
    backbone: detector
    max_overlap: 0.5
    min_regions: 36
    max_regions: 36
  owl_10_100:
    source: pipeline/detectors/owl.py
    weights: google/owlvit-base-patch32@cbc355fb364588351c5d51c7f74465e8e7ec6f72
    backbone: detector
    max_overlap: 0.5
    threshold: 0.05
    min_regions: 10
    max_regions: 100
  # SigLIP's vectors of the whole image and of its cells, in the space of `words: siglip`.
  siglip:
    source: pipeline/detectors/grid.py
    backbone: google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
    side: null # null is the size that it was trained at
    cells: [1, 4] # the whole image, then a 4x4 grid
  # Several sources in one store, each with the `words` of the same name.
  owl_siglip: {source: pipeline/detectors/combined.py, parts: [owl, siglip]}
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
    genome_files: [] # as `files`, for those whose ids are Visual Genome's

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
  # The text towers of the features of the same names. They also encode whole questions and answers.
  owl:
    source: pipeline/words/tower.py
    weights: google/owlvit-base-patch32@cbc355fb364588351c5d51c7f74465e8e7ec6f72
  siglip:
    source: pipeline/words/tower.py
    weights: google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
  owl_siglip: {source: pipeline/words/combined.py, parts: [owl, siglip]}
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
  # Ours: a sum of per-region gates.
  count_sum:
    source: models/count_sum.py
    task: count_classes
    caution: 0.02 # 0 gives the likeliest count, and more moves it towards the mean
    lr: 0.004
    batch_size: 32
    epochs: 8
    lr_decay_epochs: [5]
    lr_decay: 0.25
    val_caution: 0.02 # the caution with which the epoch is chosen
  # Ours, for any text. It needs `features: owl` and `words: owl`.
  count_open:
    source: models/count_open.py
    task: count_classes
    caution: 0.01
    val_caution: 0.01
    lr: 0.004
    batch_size: 64
    epochs: 14
    lr_decay_epochs: [9]
    lr_decay: 0.25
  # The ablations of the paper's Table 2. `like` takes all other settings from another entry.
  count_no_coattention: {like: count_lat, without: co_attention}
  count_no_l: {like: count_lat, without: l}
  count_no_vb: {like: count_lat, without: v_and_b}
  count_no_b: {like: count_lat, without: b}
  count_linear: {like: count_lat, without: bilinear}
  # A baseline that never sees the image.
  count_question:
    source: models/count_question.py
    task: counting
    lr: 0.0005
    batch_size: 8
    epochs: 10
    width: 512

  # The baselines of its Table 1. `count_classes` makes a choice among 0 to 20 of any VQA model.
  count_detect: {source: models/count_detect.py, task: counting, lr: 1, batch_size: 1, epochs: 1} # nothing to train
  count_ensemble: {source: models/count_ensemble.py, task: counting, lr: 0.001, batch_size: 64, epochs: 20}
  count_mutan: {source: models/mutan.py, task: count_classes, lr: 0.0001, batch_size: 128, epochs: 40, precision: auto}
  count_mcb: {source: models/mcb.py, task: count_classes, lr: 0.0007, batch_size: 32, epochs: 20, precision: auto}
  count_dlstm: {source: models/deeper_lstm.py, task: count_classes, lr: 0.0003, batch_size: 500, epochs: 100}
  count_updn:
    source: models/updn.py
    task: count_classes
    optimizer: adamax
    lr: 0.002
    batch_size: 512
    epochs: 30
    clip_norm: 0.25
    precision: auto
  count_counter:
    source: models/counter_net.py
    task: count_classes
    lr: 0.0015
    batch_size: 256
    epochs: 100
    precision: auto
  count_irlc:
    source: models/irlc.py
    task: count_picking
    lr: 0.0005
    batch_size: 64
    epochs: 100
    lr_decay_epochs: [10, 20, 30, 40, 50, 60, 70, 80, 90]
    lr_decay: 0.9
    clip_norm: 0.25
  count_rcn:
    source: models/rcn.py
    task: count_classes
    lr: 0.0003
    batch_size: 32
    epochs: 50
    clip_norm: 200
    precision: auto

  # VQA, at the published sizes and with the published recipes.
  updn:
    source: models/updn.py
    task: vqa
    lat: false
    activation: gated_tanh # the paper's, or the public implementation's relu
    width: 1024
    dropout: 0.5
    train_on: train # or train+val, train+genome, train+val+genome
    answers_from: train+val # the usual 3,129 answers
    min_answer_count: 9
    optimizer: adamax
    lr: 0.002
    batch_size: 512
    epochs: 30
    clip_norm: 0.25
    precision: auto # bfloat16 where the hardware has it, or float32
  updn_lat: {like: updn, lat: true}
  murel:
    source: models/murel.py
    task: vqa
    lat: false
    steps: 3
    train_on: train
    answers_from: train
    min_answer_count: 1
    max_answers: 3000
    loss: sampled
    lr: 0.0006
    batch_size: 84
    epochs: 25
    lr_warmup_epochs: 7
    lr_decay_epochs: [14, 16, 18, 20, 22]
    lr_decay: 0.25
    clip_norm: 0.25
    precision: auto
  murel_lat: {like: murel, lat: true}
  ban:
    source: models/ban.py
    task: vqa
    lat: false
    width: 1280
    glimpses: 8
    counter: true
    train_on: train
    answers_from: train+val
    min_answer_count: 9
    optimizer: adamax
    lr: 0.002 # its authors take 0.0014 on train+val
    batch_size: 256
    epochs: 13
    lr_warmup_epochs: 4
    lr_decay_epochs: [10, 12]
    lr_decay: 0.25
    clip_norm: 0.25
    precision: auto
  ban_lat: {like: ban, lat: true}
  mcan:
    source: models/mcan.py
    task: vqa
    lat: false
    depth: 6
    width: 512
    heads: 8
    train_on: train
    answers_from: train+val
    min_answer_count: 9
    loss: bce_sum
    adam_betas: [0.9, 0.98]
    adam_eps: 1.0e-9
    lr: 0.0001
    batch_size: 64
    epochs: 13
    lr_warmup_epochs: 4
    lr_decay_epochs: [10, 12]
    lr_decay: 0.2
    precision: auto
    cuda_graphs: true # on one GPU, captures each step as a CUDA graph
  mcan_lat: {like: mcan, lat: true}
  mcaoan: {like: mcan, aoa: true}
  mcaoan_lat: {like: mcaoan, lat: true}
  mcaoan_attention: {like: mcaoan, fusion: attention}
  mcaoan_mutan: {like: mcaoan, fusion: mutan}

  # Ours. It and `caption_open` need `features: siglip` and `words: siglip`.
  vqa_open:
    source: models/vqa_open.py
    task: vqa
    min_answer_count: 1
    max_answers: 3000
    loss: softmax
    lr: 0.001
    batch_size: 64
    epochs: 10
    lr_decay_epochs: [6]
    lr_decay: 0.25

  # Captioning.
  caption_open:
    source: models/caption_open.py
    task: captioning
    min_word_count: 2
    scheduled_sampling: 0.0
    beam: 3
    val_beam: 3
    consensus: 64 # of this many samples and the beam's best, gives the one that agrees most with other samples
    spice: false
    lr: 0.001
    batch_size: 16
    epochs: 12
    lr_decay_epochs: [7, 10]
    lr_decay: 0.3
  caption_updn:
    source: models/captioner.py
    task: captioning
    lat: false
    width: 1000
    attention_width: 512
    min_word_count: 6
    beam: 5
    spice: true
    lr: 0.0005
    batch_size: 16 # images, each with five captions
    epochs: 30
    lr_decay_epochs: [3, 6, 9, 12, 15, 18, 21, 24, 27]
    lr_decay: 0.8
    clip_value: 0.1
    precision: auto
  caption_lat: {like: caption_updn, lat: true}
  caption_updn_scst: {like: caption_updn, task: self_critical, lr: 0.00005, lr_decay: 1, epochs: 20}
  caption_lat_scst: {like: caption_lat, task: self_critical, lr: 0.00005, lr_decay: 1, epochs: 20}

  # Small sizes, for the demo and for a few thousand examples.
  count_ensemble_small: {like: count_ensemble, width: 32, batch_size: 32, epochs: 8}
  count_mutan_small: {like: count_mutan, question_width: 128, side_width: 64, width: 64, lr: 0.001, batch_size: 32, epochs: 8}
  count_mcb_small: {like: count_mcb, question_width: 64, sketch_width: 512, attention_width: 32, lr: 0.002, epochs: 8}
  count_dlstm_small: {like: count_dlstm, question_width: 64, width: 128, lr: 0.001, batch_size: 32, epochs: 8}
  count_updn_small: {like: count_updn, width: 128, optimizer: adam, batch_size: 32, epochs: 8}
  count_counter_small: {like: count_counter, width: 128, attention_width: 64, batch_size: 32, epochs: 8}
  count_irlc_small: {like: count_irlc, question_width: 128, width: 128, lr: 0.002, batch_size: 32, epochs: 8}
  count_rcn_small: {like: count_rcn, width: 64, output_width: 64, lr: 0.001, epochs: 8}
  updn_small:
    like: updn
    width: 128
    answers_from: train
    min_answer_count: 2
    loss: softmax
    optimizer: adam
    lr: 0.002
    batch_size: 32
    epochs: 6
  updn_lat_small: {like: updn_small, lat: true}
  murel_small:
    like: murel
    width: 64
    question_width: 128
    glimpse_width: 64
    cell_width: 100
    pair_width: 20
    answer_width: 200
    min_answer_count: 2
    loss: softmax
    lr: 0.002
    batch_size: 32
    epochs: 6
    lr_warmup_epochs: 1
  murel_lat_small: {like: murel_small, lat: true}
  ban_small:
    like: ban
    width: 64
    glimpses: 2
    answers_from: train
    min_answer_count: 2
    loss: softmax
    optimizer: adam
    lr: 0.002
    batch_size: 32
    epochs: 6
    lr_warmup_epochs: 1
  ban_lat_small: {like: ban_small, lat: true}
  mcan_small:
    like: mcan
    depth: 2
    width: 64
    heads: 2
    pool_width: 64
    answers_from: train
    min_answer_count: 2
    loss: softmax
    lr: 0.001
    batch_size: 32
    epochs: 6
    lr_warmup_epochs: 1
  mcan_lat_small: {like: mcan_small, lat: true}
  mcaoan_small: {like: mcan_small, aoa: true}
  mcaoan_lat_small: {like: mcaoan_small, lat: true}
  mcaoan_attention_small: {like: mcaoan_small, fusion: attention}
  mcaoan_mutan_small: {like: mcaoan_small, fusion: mutan}
  # A baseline that never sees the image.
  vqa_question:
    source: models/vqa_question.py
    task: vqa
    width: 128
    min_answer_count: 2
    loss: softmax
    lr: 0.002
    batch_size: 32
    epochs: 6
    clip_norm: 0.25
  caption_updn_small:
    like: caption_updn
    width: 128
    attention_width: 64
    dropout: 0.3
    val_beam: 3 # the beam with which the epoch is chosen
    min_word_count: 3
    beam: 3
    spice: false
    lr: 0.004
    epochs: 12
  caption_lat_small: {like: caption_updn_small, lat: true}
  caption_updn_small_scst:
    like: caption_updn_small
    task: self_critical
    temperature: 0.3 # so weak a model's own samples are too far from its best captions to improve them
    baseline: samples
    dropout: 0.0
    lr: 0.0003
    lr_decay: 1
    epochs: 6
  caption_lat_small_scst:
    like: caption_lat_small
    task: self_critical
    temperature: 0.3
    baseline: samples
    dropout: 0.0
    lr: 0.0003
    lr_decay: 1
    epochs: 6

# `dvc repro tables/dvc.yaml`, which makes the papers' tables.
tables:
  seeds: 3
  small: false # true trains KEY_small in place of each model that has one
  # Others to use in place of the papers', as in `features: {yolo: detr}`. null leaves those entries out.
  instead:
    dataset: {}
    features: {}
    words: {}

# Changing these re-runs nothing.
cluster:
  workers: null # null is one per GPU, or one per four CPU cores
  scheduler: null # an existing Dask scheduler's address or file, in place of those workers
  save_seconds: 120 # how often training saves the state from which it would continue
