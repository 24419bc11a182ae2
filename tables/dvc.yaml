# Written by `python -m lat.stages.plan`. Edit papers.yaml, not this.
stages:
  request:
    wdir: ..
    cmd: python -m lat.stages.request
    always_changed: true
    outs:
    - tables/request.txt:
        cache: false
  lat1:
    wdir: ..
    cmd: python -m lat.stages.table lat1
    deps:
    - tables/request.txt
  lat1_baselines:
    wdir: ..
    cmd: python -m lat.stages.table lat1_baselines
    deps:
    - tables/request.txt
  lat2:
    wdir: ..
    cmd: python -m lat.stages.table lat2
    deps:
    - tables/request.txt
  lat3:
    wdir: ..
    cmd: python -m lat.stages.table lat3
    deps:
    - tables/request.txt
  lat_boxes:
    wdir: ..
    cmd: python -m lat.stages.table lat_boxes
    deps:
    - tables/request.txt
  lat_attributes:
    wdir: ..
    cmd: python -m lat.stages.table lat_attributes
    deps:
    - tables/request.txt
  lat_onehot:
    wdir: ..
    cmd: python -m lat.stages.table lat_onehot
    deps:
    - tables/request.txt
  lat4:
    wdir: ..
    cmd: python -m lat.stages.table lat4
    deps:
    - tables/request.txt
  lat5:
    wdir: ..
    cmd: python -m lat.stages.table lat5
    deps:
    - tables/request.txt
  mcaoan_depth:
    wdir: ..
    cmd: python -m lat.stages.table mcaoan_depth
    deps:
    - tables/request.txt
  mcaoan_fusion:
    wdir: ..
    cmd: python -m lat.stages.table mcaoan_fusion
    deps:
    - tables/request.txt
  mcaoan_test:
    wdir: ..
    cmd: python -m lat.stages.table mcaoan_test
    deps:
    - tables/request.txt
  score:
    foreach:
    - detect-howmanyqa
    - detect-tallyqa_simple
    - detect-tallyqa_complex
    - detect-countqa_vqa
    - detect-countqa_cocoqa
    - mutan-howmanyqa
    - updn_counting-howmanyqa
    - counter-howmanyqa
    - irlc-howmanyqa
    - rcn-howmanyqa
    - mutan_tallyqa-tallyqa_simple
    - mutan_tallyqa-tallyqa_complex
    - counter_tallyqa-tallyqa_simple
    - counter_tallyqa-tallyqa_complex
    - rcn_tallyqa-tallyqa_simple
    - rcn_tallyqa-tallyqa_complex
    - mcb-countqa_vqa
    - dlstm-countqa_vqa
    - ens-countqa_vqa
    - ens-countqa_cocoqa
    - genome-howmanyqa
    - genome-tallyqa_complex
    - genome-countqa_vqa
    - genome-countqa_cocoqa
    - without_vg-howmanyqa
    - without_vg-tallyqa_simple
    - without_vg-tallyqa_complex
    - without_vg-countqa_vqa
    - without_vg-countqa_cocoqa
    - yolo-howmanyqa
    - yolo-tallyqa_complex
    - yolo-countqa_vqa
    - yolo-countqa_cocoqa
    - yolo_bert-howmanyqa
    - yolo_bert-tallyqa_complex
    - yolo_bert-countqa_vqa
    - yolo_bert-countqa_cocoqa
    - count_sum-howmanyqa
    - count_sum-tallyqa_complex
    - count_sum-countqa_vqa
    - count_sum-countqa_cocoqa
    - mcb-howmanyqa
    - dlstm-howmanyqa
    - ens-howmanyqa
    - no_coattention-howmanyqa
    - no_coattention-tallyqa_complex
    - no_l-howmanyqa
    - no_l-tallyqa_complex
    - no_vb-howmanyqa
    - no_vb-tallyqa_complex
    - no_b-howmanyqa
    - no_b-tallyqa_complex
    - linear-howmanyqa
    - linear-tallyqa_complex
    - frcnn-howmanyqa
    - frcnn-tallyqa_complex
    - frcnn_vg-howmanyqa
    - frcnn_vg-tallyqa_complex
    - centernet-howmanyqa
    - centernet-tallyqa_complex
    - drawn_boxes-howmanyqa_genome
    - found_boxes-howmanyqa_genome
    - attributes-howmanyqa
    - attributes-tallyqa_complex
    - onehot_separate-howmanyqa
    - onehot_shared-howmanyqa
    - updn-vqa_v2
    - updn_glove-vqa_v2
    - updn_bert-vqa_v2
    - murel-vqa_v2
    - murel_glove-vqa_v2
    - murel_bert-vqa_v2
    - ban-vqa_v2
    - ban_glove-vqa_v2
    - ban_bert-vqa_v2
    - caption_updn_scst-karpathy
    - caption_lat_scst-karpathy
    - mcaoan_2-vqa_v2
    - mcaoan_4-vqa_v2
    - mcaoan_6-vqa_v2
    - mcaoan_8-vqa_v2
    - mcan-vqa_v2
    - mcaoan_attention-vqa_v2
    - mcaoan_mutan-vqa_v2
    - mcan_full-vqa_v2_full
    - mcaoan_full-vqa_v2_full
    do:
      wdir: ..
      cmd: python -m lat.stages.table score@${item}
      deps:
      - tables/request.txt
