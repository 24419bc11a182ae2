# The papers' tables. After editing this file, run `python -m lat.stages.plan`, which writes tables/dvc.yaml from it.
#
# A run is one trained model: keys of params.yaml, and settings in which it differs from the model's entry.
# `differs` says how it departs from what the paper's value measured; then the two values are not compared.
runs:
  detect:
    {model: count_detect, dataset: howmanyqa, features: yolo, words: glove,
     differs: "YOLO and GloVe in place of Fast R-CNN and word2vec. The noun is the first plural, and there are no super-categories."}
  mutan:
    {model: count_mutan, dataset: howmanyqa, features: grid, words: glove,
     differs: "A 7x7 ResNet-50 grid in place of a 14x14 ResNet-152 one, and no skip-thought weights."}
  updn_counting: {model: count_updn, dataset: howmanyqa, features: genome36, words: glove}
  counter:
    {model: count_counter, dataset: howmanyqa, features: genome36, words: glove,
     differs: "36 boxes in place of 10 to 100, pretrained words, and a constant rate."}
  irlc:
    {model: count_irlc, dataset: howmanyqa, features: genome36, words: glove,
     differs: "As its public reproduction: a GRU, product scoring, and no caption grounding."}
  rcn:
    {model: count_rcn, dataset: howmanyqa, features: genome36, words: glove,
     differs: "Foreground pairs only, with no background cells."}
  mutan_tallyqa: {model: count_mutan, dataset: tallyqa, features: grid, words: glove, differs: "As MUTAN above."}
  counter_tallyqa: {model: count_counter, dataset: tallyqa, features: genome36, words: glove, differs: "As Counter above."}
  rcn_tallyqa: {model: count_rcn, dataset: tallyqa, features: genome36, words: glove, differs: "As RCN above."}
  mcb:
    {model: count_mcb, dataset: howmanyqa, features: grid, words: glove,
     differs: "Trained on HowMany-QA and a 7x7 ResNet-50 grid, in place of all of VQA v1 and ResNet-152."}
  dlstm:
    {model: count_dlstm, dataset: howmanyqa, features: grid, words: glove,
     differs: "Trained on HowMany-QA and the mean of a ResNet-50 grid, in place of all of VQA v1 and VGG."}
  ens:
    {model: count_ensemble, dataset: howmanyqa, features: grid, words: glove,
     differs: "Trained on HowMany-QA's answers and a 7x7 ResNet-50 grid, in place of COCO's annotated boxes and ResNet-152."}

  genome: {model: count_lat, dataset: howmanyqa, features: genome36, words: glove}
  yolo: {model: count_lat, dataset: howmanyqa, features: yolo, words: glove}
  yolo_bert: {model: count_lat, dataset: howmanyqa, features: yolo, words: bert_large}
  without_vg: {model: count_lat, dataset: howmanyqa_vqa, features: yolo, words: glove}
  no_coattention: {model: count_no_coattention, dataset: howmanyqa, features: yolo, words: glove}
  no_l: {model: count_no_l, dataset: howmanyqa, features: yolo, words: glove}
  no_vb: {model: count_no_vb, dataset: howmanyqa, features: yolo, words: glove}
  no_b: {model: count_no_b, dataset: howmanyqa, features: yolo, words: glove}
  linear: {model: count_linear, dataset: howmanyqa, features: yolo, words: glove}
  frcnn: {model: count_lat, dataset: howmanyqa, features: frcnn, words: glove}
  frcnn_vg: {model: count_lat, dataset: howmanyqa, features: frcnn_vg, words: glove, differs: "The paper's weights are not public."}
  centernet: {model: count_lat, dataset: howmanyqa, features: centernet, words: glove}
  drawn_boxes:
    {model: count_lat, dataset: howmanyqa_genome, features: annotated, words: glove,
     differs: "Genome's boxes in training and COCO's at test, on ResNet-50. The paper does not say what it had at test."}
  found_boxes: {model: count_lat, dataset: howmanyqa_genome, features: yolo, words: glove}
  attributes: {model: count_lat, dataset: howmanyqa, features: genome36, words: glove_attributes}
  onehot_separate: {model: count_lat, dataset: howmanyqa, features: yolo, words: onehot_separate}
  onehot_shared: {model: count_lat, dataset: howmanyqa, features: yolo, words: onehot_shared}
  count_sum: {model: count_sum, dataset: howmanyqa, features: yolo, words: glove}

  updn: {model: updn, dataset: vqa_v2, features: genome36, words: glove}
  updn_glove: {model: updn_lat, dataset: vqa_v2, features: genome36, words: glove}
  updn_bert: {model: updn_lat, dataset: vqa_v2, features: genome36, words: bert_large}
  murel: {model: murel, dataset: vqa_v2, features: genome36, words: glove}
  murel_glove: {model: murel_lat, dataset: vqa_v2, features: genome36, words: glove}
  murel_bert: {model: murel_lat, dataset: vqa_v2, features: genome36, words: bert_large}
  ban: {model: ban, dataset: vqa_v2, features: genome36, words: glove}
  ban_glove: {model: ban_lat, dataset: vqa_v2, features: genome36, words: glove}
  ban_bert: {model: ban_lat, dataset: vqa_v2, features: genome36, words: bert_large}

  caption_updn: {model: caption_updn, dataset: karpathy, features: genome36, words: bert_large}
  caption_lat: {model: caption_lat, dataset: karpathy, features: genome36, words: bert_large}
  caption_updn_scst: {model: caption_updn_scst, dataset: karpathy, features: genome36, words: bert_large, start: caption_updn}
  caption_lat_scst: {model: caption_lat_scst, dataset: karpathy, features: genome36, words: bert_large, start: caption_lat}

  mcan: {model: mcan, dataset: vqa_v2, features: genome_10_100, words: glove_840b}
  mcaoan_2: {model: mcaoan, dataset: vqa_v2, features: genome_10_100, words: glove_840b, settings: {depth: 2}}
  mcaoan_4: {model: mcaoan, dataset: vqa_v2, features: genome_10_100, words: glove_840b, settings: {depth: 4}}
  mcaoan_6: {model: mcaoan, dataset: vqa_v2, features: genome_10_100, words: glove_840b, settings: {depth: 6}}
  mcaoan_8: {model: mcaoan, dataset: vqa_v2, features: genome_10_100, words: glove_840b, settings: {depth: 8}}
  mcaoan_attention: {model: mcaoan_attention, dataset: vqa_v2, features: genome_10_100, words: glove_840b}
  mcaoan_mutan: {model: mcaoan_mutan, dataset: vqa_v2, features: genome_10_100, words: glove_840b}
  mcan_full:
    {model: mcan, dataset: vqa_v2_full, features: genome_10_100, words: glove_840b, settings: {train_on: train+val+genome}}
  mcaoan_full:
    {model: mcaoan_attention, dataset: vqa_v2_full, features: genome_10_100, words: glove_840b,
     settings: {train_on: train+val+genome}}

# A row's `paper` has the paper's value for each column: null where it gives none or none could be read, and `none`
# where the table has no entry. A column with no `dataset` is scored on the run's own. `pairs` are with and without LAT.
tables:
  lat1:
    title: "LAT Table 1: counting, RMSE"
    columns:
      HowMany-QA: {dataset: howmanyqa, score: rmse}
      TallyQA simple: {dataset: tallyqa_simple, score: rmse}
      TallyQA complex: {dataset: tallyqa_complex, score: rmse}
      Count-QA VQA v1: {dataset: countqa_vqa, score: rmse}
      Count-QA COCO-QA: {dataset: countqa_cocoqa, score: rmse}
    rows:
      detect: {run: detect, paper: [3.66, 2.08, 4.52, 2.72, 2.59]}
      MUTAN: {run: mutan, paper: [2.93, none, none, none, none]}
      UpDn: {run: updn_counting, paper: [2.64, none, none, none, none]}
      Counter: {run: counter, paper: [2.59, none, none, none, none]}
      IRLC: {run: irlc, paper: [2.47, none, none, none, none]}
      RCN: {run: rcn, paper: [2.35, none, none, none, none]}
      MUTAN on TallyQA: {run: mutan_tallyqa, paper: [none, 1.51, 1.59, none, none]}
      Counter on TallyQA: {run: counter_tallyqa, paper: [none, 1.15, 1.58, none, none]}
      RCN on TallyQA: {run: rcn_tallyqa, paper: [none, 1.13, 1.43, none, none]}
      MCB: {run: mcb, paper: [none, none, none, 3.25, none]}
      D-LSTM: {run: dlstm, paper: [none, none, none, 2.71, none]}
      ens: {run: ens, paper: [none, none, none, 1.80, 1.4]}
      F-genome: {run: genome, paper: [1.62, none, 1.02, 1.01, 0.94]}
      WO VG: {run: without_vg, paper: [null, 0.97, 1.03, null, null]}
      YOLO: {run: yolo, paper: [1.56, none, 0.94, 0.98, 0.92]}
      YOLO+BERT: {run: yolo_bert, paper: [1.52, none, 0.93, 0.96, 0.9]}
      count_sum (ours): {run: count_sum, paper: [null, none, null, null, null]}
    notes:
      - As in the paper, models trained on Genome's questions are not scored on TallyQA simple, which repeats some of them.
      - The paper does not say which features WO VG has. Here they are YOLO's.
  lat1_baselines:
    title: "The baselines of LAT Table 1, all on HowMany-QA"
    columns:
      RMSE: {score: rmse}
      Accuracy: {score: accuracy}
    rows:
      detect: {run: detect, paper: [3.66, null]}
      MUTAN: {run: mutan, paper: [2.93, null]}
      UpDn: {run: updn_counting, paper: [2.64, null]}
      Counter: {run: counter, paper: [2.59, null]}
      IRLC: {run: irlc, paper: [2.47, null]}
      RCN: {run: rcn, paper: [2.35, null]}
      MCB: {run: mcb, paper: [null, null]}
      D-LSTM: {run: dlstm, paper: [null, null]}
      ens: {run: ens, paper: [null, null]}
      count_sum (ours): {run: count_sum}
  lat2:
    title: "LAT Table 2: ablations, RMSE"
    columns:
      HowMany-QA: {dataset: howmanyqa, score: rmse}
      TallyQA complex: {dataset: tallyqa_complex, score: rmse}
    rows:
      No co-attention: {run: no_coattention, paper: [1.86, 1.23]}
      No L feature: {run: no_l, paper: [1.80, 1.20]}
      No V and B features: {run: no_vb, paper: [1.67, 1.10]}
      No B feature: {run: no_b, paper: [1.58, 0.96]}
      Linear regression: {run: linear, paper: [1.74, 1.17]}
      Full model: {run: yolo, paper: [1.56, 0.94]}
      count_sum (ours): {run: count_sum}
    pairs: [[Full model, No L feature]]
  lat3:
    title: "LAT Table 3: detectors, RMSE"
    columns:
      HowMany-QA: {dataset: howmanyqa, score: rmse}
      TallyQA complex: {dataset: tallyqa_complex, score: rmse}
    rows:
      Faster-COCO: {run: frcnn, paper: [1.568, 0.942]}
      Faster-VG: {run: frcnn_vg, paper: [1.562, 0.937]}
      F-genome: {run: genome, paper: [1.62, 1.02]}
      YOLOv3: {run: yolo, paper: [1.560, 0.94]}
      CenterNet: {run: centernet, paper: [1.57, 0.949]}
      count_sum on YOLOv3 (ours): {run: count_sum}
  lat_boxes:
    title: "LAT section 6.1.2 (i): annotated and detected boxes, trained on Genome's questions, RMSE"
    columns:
      HowMany-QA: {score: rmse}
    rows:
      Annotated: {run: drawn_boxes, paper: [1.84]}
      YOLOv3: {run: found_boxes, paper: [1.85]}
  lat_attributes:
    title: "LAT section 6.1.2 (v): labels with their attributes, RMSE"
    columns:
      HowMany-QA: {dataset: howmanyqa, score: rmse}
      TallyQA complex: {dataset: tallyqa_complex, score: rmse}
    rows:
      Labels: {run: genome, paper: [1.62, 1.02]}
      Attributes and labels: {run: attributes, paper: [1.59, 0.99]}
  lat_onehot:
    title: "LAT section 6.1.2 (vi): without pretrained words, RMSE"
    columns:
      HowMany-QA: {score: rmse}
    rows:
      Two learned spaces: {run: onehot_separate, paper: [1.74]}
      One learned space: {run: onehot_shared, paper: [1.70]}
      GloVe: {run: yolo, paper: [1.56]}
  lat4:
    title: "LAT Table 4: VQA v2 val, accuracy"
    columns:
      Yes/no: {split: val, score: yes_no}
      Number: {split: val, score: number}
      Other: {split: val, score: other}
      Overall: {split: val, score: accuracy}
    rows:
      UpDn: {run: updn, paper: [80.3, 42.87, 55.8, 63.2]}
      UpDn+LAT (GloVe): {run: updn_glove, paper: [80.52, 43.53, 59.14, 64.96]}
      UpDn+LAT (BERT): {run: updn_bert, paper: [80.6, 44.69, 60.15, 65.09]}
      MUREL: {run: murel, paper: [80.75, 46.72, 58.25, 65.20]}
      MUREL+LAT (GloVe): {run: murel_glove, paper: [80.81, 46.85, 61.42, 66.24]}
      MUREL+LAT (BERT): {run: murel_bert, paper: [80.92, 46.95, 62.1, 66.84]}
      BAN: {run: ban, paper: [77.88, 44.86, 60.84, 65.39]}
      BAN+LAT (GloVe): {run: ban_glove, paper: [79.67, 48.27, 62.16, 67.45]}
      BAN+LAT (BERT): {run: ban_bert, paper: [79.97, 48.31, 62.75, 68.00]}
    pairs:
      - [UpDn+LAT (GloVe), UpDn]
      - [UpDn+LAT (BERT), UpDn]
      - [MUREL+LAT (GloVe), MUREL]
      - [MUREL+LAT (BERT), MUREL]
      - [BAN+LAT (GloVe), BAN]
      - [BAN+LAT (BERT), BAN]
    notes:
      - As in the public implementations, val also chooses the epoch.
      - In a BERT row the question encoder reads BERT too, so it differs from its baseline in more than LAT.
  lat5:
    title: "LAT Table 5: captioning on the Karpathy test split, after self-critical training"
    columns:
      BLEU-1: {score: bleu1}
      BLEU-4: {score: bleu4}
      METEOR: {score: meteor}
      ROUGE-L: {score: rouge_l}
      CIDEr: {score: cider}
      SPICE: {score: spice}
    rows:
      UpDn: {run: caption_updn_scst, paper: [79.8, 36.3, 27.7, 56.9, 120.1, 21.4]}
      UpDn+LAT: {run: caption_lat_scst, paper: [80.4, 37.7, 28.4, 58.3, 127.1, 22.0]}
    pairs: [[UpDn+LAT, UpDn]]
    notes:
      - The paper's UpDn row is Anderson et al.'s own, from another recipe than its LAT row. Here both have one recipe.
  mcaoan_depth:
    title: "MCAoAN: depth, VQA v2 val, accuracy"
    columns:
      Yes/no: {split: val, score: yes_no}
      Number: {split: val, score: number}
      Other: {split: val, score: other}
      Overall: {split: val, score: accuracy}
    rows:
      Depth 2: {run: mcaoan_2}
      Depth 4: {run: mcaoan_4}
      Depth 6: {run: mcaoan_6}
      Depth 8: {run: mcaoan_8}
    notes:
      - As in the public implementations, val also chooses the epoch.
  mcaoan_fusion:
    title: "MCAoAN: attention on attention and fusion, VQA v2 val, accuracy"
    columns:
      Yes/no: {split: val, score: yes_no}
      Number: {split: val, score: number}
      Other: {split: val, score: other}
      Overall: {split: val, score: accuracy}
    rows:
      MCAN: {run: mcan}
      MCAoAN: {run: mcaoan_6}
      MCAoAN, attention fusion: {run: mcaoan_attention}
      MCAoAN, MUTAN fusion: {run: mcaoan_mutan}
    notes:
      - As in the public implementations, val also chooses the epoch.
  mcaoan_test:
    title: "MCAoAN: submission files, trained on train, val and Genome"
    columns:
      Test-dev and test-std: {score: submission}
    rows:
      MCAN: {run: mcan_full}
      MCAoAN, attention fusion: {run: mcaoan_full}
    notes:
      - Test-dev is part of test, so one file with every test question serves both phases of the evaluation server.

# What a result must have for its paper's value to be compared with it.
published:
  examples: # in the scored split
    howmanyqa: 5000
    howmanyqa_genome: 5000
    tallyqa_simple: 22991
    tallyqa_complex: 15598
    countqa_vqa: 1774
    countqa_cocoqa: 513
    vqa_v2: 214354
    karpathy: 5000
  features: # a text must be part of the setting
    yolo: {weights: yolov3, backbone: resnet101, threshold: 0.7}
    genome36: {weights: faster_rcnn_from_caffe, min_regions: 36, max_regions: 36}
    frcnn: {weights: model_final_298dad, threshold: 0.7}
    centernet: {source: centernet.py, backbone: resnet101, threshold: 0.7}
  words:
    glove: {weights: glove, width: 300}
    glove_attributes: {weights: glove, width: 300}
    bert_large: {weights: bert-large}
    onehot_shared: {learned: shared}
    onehot_separate: {learned: separate}
