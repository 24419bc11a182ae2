# Written by `python -m lat.stages.plan` from papers.yaml. Edit that file, not this one.
stages:
  check:
    wdir: ..
    cmd: python -m lat.stages.node check
    always_changed: true
    outs: [{tables/work/fingerprints: {cache: false}}]

  prepare:
    foreach:
      howmanyqa: {}
      tallyqa_simple: {}
      tallyqa_complex: {}
      countqa_vqa: {}
      countqa_cocoqa: {}
      tallyqa: {}
      howmanyqa_vqa: {}
      howmanyqa_genome: {}
      vqa_v2: {}
      karpathy: {}
      vqa_v2_full: {}
    do:
      wdir: ..
      cmd: python -m lat.stages.node prepare@${key}
      deps:
        - tables/work/fingerprints/prepare/${key}.json
      outs:
        - tables/work/prepare/${key}:
            cache: false

  extract:
    foreach:
      howmanyqa-yolo: {a: prepare/howmanyqa}
      tallyqa_simple-yolo: {a: prepare/tallyqa_simple}
      tallyqa_complex-yolo: {a: prepare/tallyqa_complex}
      countqa_vqa-yolo: {a: prepare/countqa_vqa}
      countqa_cocoqa-yolo: {a: prepare/countqa_cocoqa}
      howmanyqa-grid: {a: prepare/howmanyqa}
      howmanyqa-genome36: {a: prepare/howmanyqa}
      tallyqa_simple-grid: {a: prepare/tallyqa_simple}
      tallyqa-grid: {a: prepare/tallyqa}
      tallyqa_complex-grid: {a: prepare/tallyqa_complex}
      tallyqa_simple-genome36: {a: prepare/tallyqa_simple}
      tallyqa-genome36: {a: prepare/tallyqa}
      tallyqa_complex-genome36: {a: prepare/tallyqa_complex}
      countqa_vqa-grid: {a: prepare/countqa_vqa}
      countqa_cocoqa-grid: {a: prepare/countqa_cocoqa}
      countqa_vqa-genome36: {a: prepare/countqa_vqa}
      countqa_cocoqa-genome36: {a: prepare/countqa_cocoqa}
      howmanyqa_vqa-yolo: {a: prepare/howmanyqa_vqa}
      howmanyqa-frcnn: {a: prepare/howmanyqa}
      tallyqa_complex-frcnn: {a: prepare/tallyqa_complex}
      howmanyqa-frcnn_vg: {a: prepare/howmanyqa}
      tallyqa_complex-frcnn_vg: {a: prepare/tallyqa_complex}
      howmanyqa-centernet: {a: prepare/howmanyqa}
      tallyqa_complex-centernet: {a: prepare/tallyqa_complex}
      howmanyqa_genome-annotated: {a: prepare/howmanyqa_genome}
      howmanyqa_genome-yolo: {a: prepare/howmanyqa_genome}
      vqa_v2-genome36: {a: prepare/vqa_v2}
      karpathy-genome36: {a: prepare/karpathy}
      vqa_v2-genome_10_100: {a: prepare/vqa_v2}
      vqa_v2_full-genome_10_100: {a: prepare/vqa_v2_full}
    do:
      wdir: ..
      cmd: python -m lat.stages.node extract@${key}
      deps:
        - tables/work/fingerprints/extract/${key}.json
        - tables/work/${item.a}
      outs:
        - tables/work/extract/${key}:
            cache: false

  embed:
    foreach:
      howmanyqa-yolo-glove: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo}
      tallyqa_simple-yolo-glove: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-yolo}
      tallyqa_complex-yolo-glove: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo}
      countqa_vqa-yolo-glove: {a: prepare/countqa_vqa, b: extract/countqa_vqa-yolo}
      countqa_cocoqa-yolo-glove: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-yolo}
      howmanyqa-grid-glove: {a: prepare/howmanyqa, b: extract/howmanyqa-grid}
      howmanyqa-genome36-glove: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36}
      tallyqa_simple-grid-glove: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-grid}
      tallyqa-grid-glove: {a: prepare/tallyqa, b: extract/tallyqa-grid}
      tallyqa_complex-grid-glove: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-grid}
      tallyqa_simple-genome36-glove: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-genome36}
      tallyqa-genome36-glove: {a: prepare/tallyqa, b: extract/tallyqa-genome36}
      tallyqa_complex-genome36-glove: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-genome36}
      countqa_vqa-grid-glove: {a: prepare/countqa_vqa, b: extract/countqa_vqa-grid}
      countqa_cocoqa-grid-glove: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-grid}
      countqa_vqa-genome36-glove: {a: prepare/countqa_vqa, b: extract/countqa_vqa-genome36}
      countqa_cocoqa-genome36-glove: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-genome36}
      howmanyqa_vqa-yolo-glove: {a: prepare/howmanyqa_vqa, b: extract/howmanyqa_vqa-yolo}
      howmanyqa-yolo-bert_large: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo}
      tallyqa_complex-yolo-bert_large: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo}
      countqa_vqa-yolo-bert_large: {a: prepare/countqa_vqa, b: extract/countqa_vqa-yolo}
      countqa_cocoqa-yolo-bert_large: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-yolo}
      howmanyqa-frcnn-glove: {a: prepare/howmanyqa, b: extract/howmanyqa-frcnn}
      tallyqa_complex-frcnn-glove: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-frcnn}
      howmanyqa-frcnn_vg-glove: {a: prepare/howmanyqa, b: extract/howmanyqa-frcnn_vg}
      tallyqa_complex-frcnn_vg-glove: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-frcnn_vg}
      howmanyqa-centernet-glove: {a: prepare/howmanyqa, b: extract/howmanyqa-centernet}
      tallyqa_complex-centernet-glove: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-centernet}
      howmanyqa_genome-annotated-glove: {a: prepare/howmanyqa_genome, b: extract/howmanyqa_genome-annotated}
      howmanyqa_genome-yolo-glove: {a: prepare/howmanyqa_genome, b: extract/howmanyqa_genome-yolo}
      howmanyqa-genome36-glove_attributes: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36}
      tallyqa_complex-genome36-glove_attributes: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-genome36}
      howmanyqa-yolo-onehot_separate: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo}
      howmanyqa-yolo-onehot_shared: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo}
      vqa_v2-genome36-glove: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36}
      vqa_v2-genome36-bert_large: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36}
      karpathy-genome36-bert_large: {a: prepare/karpathy, b: extract/karpathy-genome36}
      vqa_v2-genome_10_100-glove_840b: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100}
      vqa_v2_full-genome_10_100-glove_840b: {a: prepare/vqa_v2_full, b: extract/vqa_v2_full-genome_10_100}
    do:
      wdir: ..
      cmd: python -m lat.stages.node embed@${key}
      deps:
        - tables/work/fingerprints/embed/${key}.json
        - tables/work/${item.a}
        - tables/work/${item.b}
      outs:
        - tables/work/embed/${key}:
            cache: false

  train:
    foreach:
      detect: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/detect.json}
      mutan: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: fingerprints/train/mutan.json}
      updn_counting: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: fingerprints/train/updn_counting.json}
      counter: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: fingerprints/train/counter.json}
      irlc: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: fingerprints/train/irlc.json}
      rcn: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: fingerprints/train/rcn.json}
      mutan_tallyqa: {a: prepare/tallyqa, b: extract/tallyqa-grid, c: embed/tallyqa-grid-glove, d: fingerprints/train/mutan_tallyqa.json}
      counter_tallyqa: {a: prepare/tallyqa, b: extract/tallyqa-genome36, c: embed/tallyqa-genome36-glove, d: fingerprints/train/counter_tallyqa.json}
      rcn_tallyqa: {a: prepare/tallyqa, b: extract/tallyqa-genome36, c: embed/tallyqa-genome36-glove, d: fingerprints/train/rcn_tallyqa.json}
      mcb: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: fingerprints/train/mcb.json}
      dlstm: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: fingerprints/train/dlstm.json}
      ens: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: fingerprints/train/ens.json}
      genome: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: fingerprints/train/genome.json}
      without_vg: {a: prepare/howmanyqa_vqa, b: extract/howmanyqa_vqa-yolo, c: embed/howmanyqa_vqa-yolo-glove, d: fingerprints/train/without_vg.json}
      yolo: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/yolo.json}
      yolo_bert: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-bert_large, d: fingerprints/train/yolo_bert.json}
      count_sum: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/count_sum.json}
      no_coattention: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/no_coattention.json}
      no_l: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/no_l.json}
      no_vb: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/no_vb.json}
      no_b: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/no_b.json}
      linear: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: fingerprints/train/linear.json}
      frcnn: {a: prepare/howmanyqa, b: extract/howmanyqa-frcnn, c: embed/howmanyqa-frcnn-glove, d: fingerprints/train/frcnn.json}
      frcnn_vg: {a: prepare/howmanyqa, b: extract/howmanyqa-frcnn_vg, c: embed/howmanyqa-frcnn_vg-glove, d: fingerprints/train/frcnn_vg.json}
      centernet: {a: prepare/howmanyqa, b: extract/howmanyqa-centernet, c: embed/howmanyqa-centernet-glove, d: fingerprints/train/centernet.json}
      drawn_boxes: {a: prepare/howmanyqa_genome, b: extract/howmanyqa_genome-annotated, c: embed/howmanyqa_genome-annotated-glove, d: fingerprints/train/drawn_boxes.json}
      found_boxes: {a: prepare/howmanyqa_genome, b: extract/howmanyqa_genome-yolo, c: embed/howmanyqa_genome-yolo-glove, d: fingerprints/train/found_boxes.json}
      attributes: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove_attributes, d: fingerprints/train/attributes.json}
      onehot_separate: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-onehot_separate, d: fingerprints/train/onehot_separate.json}
      onehot_shared: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-onehot_shared, d: fingerprints/train/onehot_shared.json}
      updn: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: fingerprints/train/updn.json}
      updn_glove: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: fingerprints/train/updn_glove.json}
      updn_bert: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-bert_large, d: fingerprints/train/updn_bert.json}
      murel: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: fingerprints/train/murel.json}
      murel_glove: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: fingerprints/train/murel_glove.json}
      murel_bert: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-bert_large, d: fingerprints/train/murel_bert.json}
      ban: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: fingerprints/train/ban.json}
      ban_glove: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: fingerprints/train/ban_glove.json}
      ban_bert: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-bert_large, d: fingerprints/train/ban_bert.json}
      caption_updn: {a: prepare/karpathy, b: extract/karpathy-genome36, c: embed/karpathy-genome36-bert_large, d: fingerprints/train/caption_updn.json}
      caption_updn_scst: {a: prepare/karpathy, b: extract/karpathy-genome36, c: embed/karpathy-genome36-bert_large, d: train/caption_updn}
      caption_lat: {a: prepare/karpathy, b: extract/karpathy-genome36, c: embed/karpathy-genome36-bert_large, d: fingerprints/train/caption_lat.json}
      caption_lat_scst: {a: prepare/karpathy, b: extract/karpathy-genome36, c: embed/karpathy-genome36-bert_large, d: train/caption_lat}
      mcaoan_2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: fingerprints/train/mcaoan_2.json}
      mcaoan_4: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: fingerprints/train/mcaoan_4.json}
      mcaoan_6: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: fingerprints/train/mcaoan_6.json}
      mcaoan_8: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: fingerprints/train/mcaoan_8.json}
      mcan: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: fingerprints/train/mcan.json}
      mcaoan_attention: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: fingerprints/train/mcaoan_attention.json}
      mcaoan_mutan: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: fingerprints/train/mcaoan_mutan.json}
      mcan_full: {a: prepare/vqa_v2_full, b: extract/vqa_v2_full-genome_10_100, c: embed/vqa_v2_full-genome_10_100-glove_840b, d: fingerprints/train/mcan_full.json}
      mcaoan_full: {a: prepare/vqa_v2_full, b: extract/vqa_v2_full-genome_10_100, c: embed/vqa_v2_full-genome_10_100-glove_840b, d: fingerprints/train/mcaoan_full.json}
    do:
      wdir: ..
      cmd: python -m lat.stages.node train@${key}
      deps:
        - tables/work/fingerprints/train/${key}.json
        - tables/work/${item.a}
        - tables/work/${item.b}
        - tables/work/${item.c}
        - tables/work/${item.d}
      outs:
        - tables/work/train/${key}:
            cache: false
            persist: true # finished seeds are kept

  score:
    foreach:
      detect-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/detect}
      detect-tallyqa_simple: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-yolo, c: embed/tallyqa_simple-yolo-glove, d: train/detect}
      detect-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/detect}
      detect-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-yolo, c: embed/countqa_vqa-yolo-glove, d: train/detect}
      detect-countqa_cocoqa: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-yolo, c: embed/countqa_cocoqa-yolo-glove, d: train/detect}
      mutan-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: train/mutan}
      updn_counting-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: train/updn_counting}
      counter-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: train/counter}
      irlc-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: train/irlc}
      rcn-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: train/rcn}
      mutan_tallyqa-tallyqa_simple: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-grid, c: embed/tallyqa_simple-grid-glove, d: train/mutan_tallyqa}
      mutan_tallyqa-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-grid, c: embed/tallyqa_complex-grid-glove, d: train/mutan_tallyqa}
      counter_tallyqa-tallyqa_simple: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-genome36, c: embed/tallyqa_simple-genome36-glove, d: train/counter_tallyqa}
      counter_tallyqa-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-genome36, c: embed/tallyqa_complex-genome36-glove, d: train/counter_tallyqa}
      rcn_tallyqa-tallyqa_simple: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-genome36, c: embed/tallyqa_simple-genome36-glove, d: train/rcn_tallyqa}
      rcn_tallyqa-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-genome36, c: embed/tallyqa_complex-genome36-glove, d: train/rcn_tallyqa}
      mcb-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-grid, c: embed/countqa_vqa-grid-glove, d: train/mcb}
      dlstm-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-grid, c: embed/countqa_vqa-grid-glove, d: train/dlstm}
      ens-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-grid, c: embed/countqa_vqa-grid-glove, d: train/ens}
      ens-countqa_cocoqa: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-grid, c: embed/countqa_cocoqa-grid-glove, d: train/ens}
      genome-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove, d: train/genome}
      genome-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-genome36, c: embed/tallyqa_complex-genome36-glove, d: train/genome}
      genome-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-genome36, c: embed/countqa_vqa-genome36-glove, d: train/genome}
      genome-countqa_cocoqa: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-genome36, c: embed/countqa_cocoqa-genome36-glove, d: train/genome}
      without_vg-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/without_vg}
      without_vg-tallyqa_simple: {a: prepare/tallyqa_simple, b: extract/tallyqa_simple-yolo, c: embed/tallyqa_simple-yolo-glove, d: train/without_vg}
      without_vg-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/without_vg}
      without_vg-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-yolo, c: embed/countqa_vqa-yolo-glove, d: train/without_vg}
      without_vg-countqa_cocoqa: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-yolo, c: embed/countqa_cocoqa-yolo-glove, d: train/without_vg}
      yolo-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/yolo}
      yolo-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/yolo}
      yolo-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-yolo, c: embed/countqa_vqa-yolo-glove, d: train/yolo}
      yolo-countqa_cocoqa: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-yolo, c: embed/countqa_cocoqa-yolo-glove, d: train/yolo}
      yolo_bert-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-bert_large, d: train/yolo_bert}
      yolo_bert-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-bert_large, d: train/yolo_bert}
      yolo_bert-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-yolo, c: embed/countqa_vqa-yolo-bert_large, d: train/yolo_bert}
      yolo_bert-countqa_cocoqa: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-yolo, c: embed/countqa_cocoqa-yolo-bert_large, d: train/yolo_bert}
      count_sum-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/count_sum}
      count_sum-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/count_sum}
      count_sum-countqa_vqa: {a: prepare/countqa_vqa, b: extract/countqa_vqa-yolo, c: embed/countqa_vqa-yolo-glove, d: train/count_sum}
      count_sum-countqa_cocoqa: {a: prepare/countqa_cocoqa, b: extract/countqa_cocoqa-yolo, c: embed/countqa_cocoqa-yolo-glove, d: train/count_sum}
      mcb-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: train/mcb}
      dlstm-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: train/dlstm}
      ens-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-grid, c: embed/howmanyqa-grid-glove, d: train/ens}
      no_coattention-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/no_coattention}
      no_coattention-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/no_coattention}
      no_l-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/no_l}
      no_l-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/no_l}
      no_vb-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/no_vb}
      no_vb-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/no_vb}
      no_b-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/no_b}
      no_b-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/no_b}
      linear-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-glove, d: train/linear}
      linear-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-yolo, c: embed/tallyqa_complex-yolo-glove, d: train/linear}
      frcnn-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-frcnn, c: embed/howmanyqa-frcnn-glove, d: train/frcnn}
      frcnn-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-frcnn, c: embed/tallyqa_complex-frcnn-glove, d: train/frcnn}
      frcnn_vg-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-frcnn_vg, c: embed/howmanyqa-frcnn_vg-glove, d: train/frcnn_vg}
      frcnn_vg-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-frcnn_vg, c: embed/tallyqa_complex-frcnn_vg-glove, d: train/frcnn_vg}
      centernet-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-centernet, c: embed/howmanyqa-centernet-glove, d: train/centernet}
      centernet-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-centernet, c: embed/tallyqa_complex-centernet-glove, d: train/centernet}
      drawn_boxes-howmanyqa_genome: {a: prepare/howmanyqa_genome, b: extract/howmanyqa_genome-annotated, c: embed/howmanyqa_genome-annotated-glove, d: train/drawn_boxes}
      found_boxes-howmanyqa_genome: {a: prepare/howmanyqa_genome, b: extract/howmanyqa_genome-yolo, c: embed/howmanyqa_genome-yolo-glove, d: train/found_boxes}
      attributes-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-genome36, c: embed/howmanyqa-genome36-glove_attributes, d: train/attributes}
      attributes-tallyqa_complex: {a: prepare/tallyqa_complex, b: extract/tallyqa_complex-genome36, c: embed/tallyqa_complex-genome36-glove_attributes, d: train/attributes}
      onehot_separate-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-onehot_separate, d: train/onehot_separate}
      onehot_shared-howmanyqa: {a: prepare/howmanyqa, b: extract/howmanyqa-yolo, c: embed/howmanyqa-yolo-onehot_shared, d: train/onehot_shared}
      updn-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: train/updn}
      updn_glove-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: train/updn_glove}
      updn_bert-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-bert_large, d: train/updn_bert}
      murel-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: train/murel}
      murel_glove-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: train/murel_glove}
      murel_bert-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-bert_large, d: train/murel_bert}
      ban-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: train/ban}
      ban_glove-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-glove, d: train/ban_glove}
      ban_bert-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome36, c: embed/vqa_v2-genome36-bert_large, d: train/ban_bert}
      caption_updn_scst-karpathy: {a: prepare/karpathy, b: extract/karpathy-genome36, c: embed/karpathy-genome36-bert_large, d: train/caption_updn_scst}
      caption_lat_scst-karpathy: {a: prepare/karpathy, b: extract/karpathy-genome36, c: embed/karpathy-genome36-bert_large, d: train/caption_lat_scst}
      mcaoan_2-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: train/mcaoan_2}
      mcaoan_4-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: train/mcaoan_4}
      mcaoan_6-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: train/mcaoan_6}
      mcaoan_8-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: train/mcaoan_8}
      mcan-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: train/mcan}
      mcaoan_attention-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: train/mcaoan_attention}
      mcaoan_mutan-vqa_v2: {a: prepare/vqa_v2, b: extract/vqa_v2-genome_10_100, c: embed/vqa_v2-genome_10_100-glove_840b, d: train/mcaoan_mutan}
      mcan_full-vqa_v2_full: {a: prepare/vqa_v2_full, b: extract/vqa_v2_full-genome_10_100, c: embed/vqa_v2_full-genome_10_100-glove_840b, d: train/mcan_full}
      mcaoan_full-vqa_v2_full: {a: prepare/vqa_v2_full, b: extract/vqa_v2_full-genome_10_100, c: embed/vqa_v2_full-genome_10_100-glove_840b, d: train/mcaoan_full}
    do:
      wdir: ..
      cmd: python -m lat.stages.node score@${key}
      deps:
        - tables/work/fingerprints/score/${key}.json
        - tables/work/${item.a}
        - tables/work/${item.b}
        - tables/work/${item.c}
        - tables/work/${item.d}
      outs:
        - tables/work/score/${key}:
            cache: false

  lat1:
    wdir: ..
    cmd: python -m lat.stages.draw lat1
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/detect-howmanyqa
      - tables/work/score/detect-tallyqa_simple
      - tables/work/score/detect-tallyqa_complex
      - tables/work/score/detect-countqa_vqa
      - tables/work/score/detect-countqa_cocoqa
      - tables/work/score/mutan-howmanyqa
      - tables/work/score/updn_counting-howmanyqa
      - tables/work/score/counter-howmanyqa
      - tables/work/score/irlc-howmanyqa
      - tables/work/score/rcn-howmanyqa
      - tables/work/score/mutan_tallyqa-tallyqa_simple
      - tables/work/score/mutan_tallyqa-tallyqa_complex
      - tables/work/score/counter_tallyqa-tallyqa_simple
      - tables/work/score/counter_tallyqa-tallyqa_complex
      - tables/work/score/rcn_tallyqa-tallyqa_simple
      - tables/work/score/rcn_tallyqa-tallyqa_complex
      - tables/work/score/mcb-countqa_vqa
      - tables/work/score/dlstm-countqa_vqa
      - tables/work/score/ens-countqa_vqa
      - tables/work/score/ens-countqa_cocoqa
      - tables/work/score/genome-howmanyqa
      - tables/work/score/genome-tallyqa_complex
      - tables/work/score/genome-countqa_vqa
      - tables/work/score/genome-countqa_cocoqa
      - tables/work/score/without_vg-howmanyqa
      - tables/work/score/without_vg-tallyqa_simple
      - tables/work/score/without_vg-tallyqa_complex
      - tables/work/score/without_vg-countqa_vqa
      - tables/work/score/without_vg-countqa_cocoqa
      - tables/work/score/yolo-howmanyqa
      - tables/work/score/yolo-tallyqa_complex
      - tables/work/score/yolo-countqa_vqa
      - tables/work/score/yolo-countqa_cocoqa
      - tables/work/score/yolo_bert-howmanyqa
      - tables/work/score/yolo_bert-tallyqa_complex
      - tables/work/score/yolo_bert-countqa_vqa
      - tables/work/score/yolo_bert-countqa_cocoqa
      - tables/work/score/count_sum-howmanyqa
      - tables/work/score/count_sum-tallyqa_complex
      - tables/work/score/count_sum-countqa_vqa
      - tables/work/score/count_sum-countqa_cocoqa
    outs:
      - {"tables/out/lat1.md": {"cache": false}}
      - {"tables/out/lat1.csv": {"cache": false}}
      - {"tables/out/lat1.tex": {"cache": false}}

  lat1_baselines:
    wdir: ..
    cmd: python -m lat.stages.draw lat1_baselines
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/detect-howmanyqa
      - tables/work/score/mutan-howmanyqa
      - tables/work/score/updn_counting-howmanyqa
      - tables/work/score/counter-howmanyqa
      - tables/work/score/irlc-howmanyqa
      - tables/work/score/rcn-howmanyqa
      - tables/work/score/mcb-howmanyqa
      - tables/work/score/dlstm-howmanyqa
      - tables/work/score/ens-howmanyqa
      - tables/work/score/count_sum-howmanyqa
    outs:
      - {"tables/out/lat1_baselines.md": {"cache": false}}
      - {"tables/out/lat1_baselines.csv": {"cache": false}}
      - {"tables/out/lat1_baselines.tex": {"cache": false}}

  lat2:
    wdir: ..
    cmd: python -m lat.stages.draw lat2
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/no_coattention-howmanyqa
      - tables/work/score/no_coattention-tallyqa_complex
      - tables/work/score/no_l-howmanyqa
      - tables/work/score/no_l-tallyqa_complex
      - tables/work/score/no_vb-howmanyqa
      - tables/work/score/no_vb-tallyqa_complex
      - tables/work/score/no_b-howmanyqa
      - tables/work/score/no_b-tallyqa_complex
      - tables/work/score/linear-howmanyqa
      - tables/work/score/linear-tallyqa_complex
      - tables/work/score/yolo-howmanyqa
      - tables/work/score/yolo-tallyqa_complex
      - tables/work/score/count_sum-howmanyqa
      - tables/work/score/count_sum-tallyqa_complex
    outs:
      - {"tables/out/lat2.md": {"cache": false}}
      - {"tables/out/lat2.csv": {"cache": false}}
      - {"tables/out/lat2.tex": {"cache": false}}

  lat3:
    wdir: ..
    cmd: python -m lat.stages.draw lat3
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/frcnn-howmanyqa
      - tables/work/score/frcnn-tallyqa_complex
      - tables/work/score/frcnn_vg-howmanyqa
      - tables/work/score/frcnn_vg-tallyqa_complex
      - tables/work/score/genome-howmanyqa
      - tables/work/score/genome-tallyqa_complex
      - tables/work/score/yolo-howmanyqa
      - tables/work/score/yolo-tallyqa_complex
      - tables/work/score/centernet-howmanyqa
      - tables/work/score/centernet-tallyqa_complex
      - tables/work/score/count_sum-howmanyqa
      - tables/work/score/count_sum-tallyqa_complex
    outs:
      - {"tables/out/lat3.md": {"cache": false}}
      - {"tables/out/lat3.csv": {"cache": false}}
      - {"tables/out/lat3.tex": {"cache": false}}

  lat_boxes:
    wdir: ..
    cmd: python -m lat.stages.draw lat_boxes
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/drawn_boxes-howmanyqa_genome
      - tables/work/score/found_boxes-howmanyqa_genome
    outs:
      - {"tables/out/lat_boxes.md": {"cache": false}}
      - {"tables/out/lat_boxes.csv": {"cache": false}}
      - {"tables/out/lat_boxes.tex": {"cache": false}}

  lat_attributes:
    wdir: ..
    cmd: python -m lat.stages.draw lat_attributes
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/genome-howmanyqa
      - tables/work/score/genome-tallyqa_complex
      - tables/work/score/attributes-howmanyqa
      - tables/work/score/attributes-tallyqa_complex
    outs:
      - {"tables/out/lat_attributes.md": {"cache": false}}
      - {"tables/out/lat_attributes.csv": {"cache": false}}
      - {"tables/out/lat_attributes.tex": {"cache": false}}

  lat_onehot:
    wdir: ..
    cmd: python -m lat.stages.draw lat_onehot
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/onehot_separate-howmanyqa
      - tables/work/score/onehot_shared-howmanyqa
      - tables/work/score/yolo-howmanyqa
    outs:
      - {"tables/out/lat_onehot.md": {"cache": false}}
      - {"tables/out/lat_onehot.csv": {"cache": false}}
      - {"tables/out/lat_onehot.tex": {"cache": false}}

  lat4:
    wdir: ..
    cmd: python -m lat.stages.draw lat4
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/updn-vqa_v2
      - tables/work/score/updn_glove-vqa_v2
      - tables/work/score/updn_bert-vqa_v2
      - tables/work/score/murel-vqa_v2
      - tables/work/score/murel_glove-vqa_v2
      - tables/work/score/murel_bert-vqa_v2
      - tables/work/score/ban-vqa_v2
      - tables/work/score/ban_glove-vqa_v2
      - tables/work/score/ban_bert-vqa_v2
    outs:
      - {"tables/out/lat4.md": {"cache": false}}
      - {"tables/out/lat4.csv": {"cache": false}}
      - {"tables/out/lat4.tex": {"cache": false}}

  lat5:
    wdir: ..
    cmd: python -m lat.stages.draw lat5
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/caption_updn_scst-karpathy
      - tables/work/score/caption_lat_scst-karpathy
    outs:
      - {"tables/out/lat5.md": {"cache": false}}
      - {"tables/out/lat5.csv": {"cache": false}}
      - {"tables/out/lat5.tex": {"cache": false}}

  mcaoan_depth:
    wdir: ..
    cmd: python -m lat.stages.draw mcaoan_depth
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/mcaoan_2-vqa_v2
      - tables/work/score/mcaoan_4-vqa_v2
      - tables/work/score/mcaoan_6-vqa_v2
      - tables/work/score/mcaoan_8-vqa_v2
    outs:
      - {"tables/out/mcaoan_depth.md": {"cache": false}}
      - {"tables/out/mcaoan_depth.csv": {"cache": false}}
      - {"tables/out/mcaoan_depth.tex": {"cache": false}}

  mcaoan_fusion:
    wdir: ..
    cmd: python -m lat.stages.draw mcaoan_fusion
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/mcan-vqa_v2
      - tables/work/score/mcaoan_6-vqa_v2
      - tables/work/score/mcaoan_attention-vqa_v2
      - tables/work/score/mcaoan_mutan-vqa_v2
    outs:
      - {"tables/out/mcaoan_fusion.md": {"cache": false}}
      - {"tables/out/mcaoan_fusion.csv": {"cache": false}}
      - {"tables/out/mcaoan_fusion.tex": {"cache": false}}

  mcaoan_test:
    wdir: ..
    cmd: python -m lat.stages.draw mcaoan_test
    deps:
      - tables/work/fingerprints/draw.json
      - tables/work/score/mcan_full-vqa_v2_full
      - tables/work/score/mcaoan_full-vqa_v2_full
    outs:
      - {"tables/out/mcaoan_test.md": {"cache": false}}
      - {"tables/out/mcaoan_test.csv": {"cache": false}}
      - {"tables/out/mcaoan_test.tex": {"cache": false}}
