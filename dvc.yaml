# The selected experiment. docs/pipeline.md describes each stage.
# DVC sees neither imports nor files behind links. So each stage depends on small files of hashes:
# `check` writes those of the code and settings to data/fingerprints, and `fetch` those of the inputs to data/files.
stages:
  check:
    cmd: python -m lat.stages.check data/fingerprints
    deps: [params.yaml, models, pipeline, stages]
    outs:
      - data/fingerprints:
          cache: false

  fetch:
    cmd: python -m lat.stages.fetch data/files
    always_changed: true
    deps: [data/fingerprints/prepare.json]
    outs:
      - data/files:
          cache: false

  prepare:
    cmd: python -m lat.stages.prepare ${dataset} data/files/dataset.json data/tables
    deps: [data/fingerprints/prepare.json, data/files/dataset.json]
    outs: [data/tables]

  check_data:
    cmd: python -m lat.stages.check_data data/tables data/checked.txt
    deps: [data/fingerprints/check_data.json, data/tables/questions.parquet, data/tables/captions.parquet]
    outs: [data/checked.txt]

  extract:
    cmd: python -m lat.stages.extract ${features} data/tables data/regions.zarr
    deps:
      - data/fingerprints/extract.json
      - data/files/features.json
      - data/checked.txt
      - data/tables/images.parquet
      - data/tables/box_files.json
    outs: [data/regions.zarr]

  embed:
    cmd: python -m lat.stages.embed ${words} data/tables data/regions.zarr data/words.zarr
    deps:
      - data/fingerprints/embed.json
      - data/files/words.json
      - data/tables/questions.parquet
      - data/tables/captions.parquet
      - data/regions.zarr
    outs: [data/words.zarr]

  train:
    foreach: ${train}
    do:
      cmd: python -m lat.stages.train ${item} data/tables data/regions.zarr data/words.zarr results/${item}
      deps:
        - data/fingerprints/train/${item}.json
        - data/files/start/${item}.json
        - data/tables/questions.parquet
        - data/tables/captions.parquet
        - data/regions.zarr
        - data/words.zarr
      params: [seed]
      outs:
        - results/${item}/checkpoint
      plots:
        - results/${item}/curves/plots/metrics:
            x: step

  evaluate:
    foreach: ${train}
    do:
      cmd: >-
        python -m lat.stages.evaluate results/${item}/checkpoint
        data/tables data/regions.zarr data/words.zarr results/${item} --model ${item} --baselines
      deps:
        - data/fingerprints/evaluate/${item}.json
        - data/tables/summary.json
        - results/${item}/checkpoint
        - data/tables/questions.parquet
        - data/tables/captions.parquet
        - data/regions.zarr
        - data/words.zarr
      outs:
        - results/${item}/predictions
      metrics:
        - results/${item}/metrics.json:
            cache: false

  # DVC can't make a list of stages from a number, so one stage runs all seeds after the first.
  seeds:
    foreach: ${train}
    do:
      cmd: python -m lat.stages.seeds ${item} data/tables data/regions.zarr data/words.zarr results/${item}
      deps:
        - data/fingerprints/train/${item}.json
        - data/fingerprints/evaluate/${item}.json
        - data/tables/summary.json
        - results/${item}/checkpoint
        - results/${item}/metrics.json # so that the first seed is scored first
        - data/tables/questions.parquet
        - data/tables/captions.parquet
        - data/regions.zarr
        - data/words.zarr
      params: [seed, seeds]
      outs:
        - results/${item}/seeds

  self_critical:
    foreach: ${self_critical}
    do:
      cmd: >-
        python -m lat.stages.train ${item}_scst data/tables data/regions.zarr data/words.zarr results/${item}_scst
        --start results/${item}/checkpoint
      deps:
        - data/fingerprints/train/${item}_scst.json
        - results/${item}/checkpoint
        - data/tables/captions.parquet
        - data/regions.zarr
        - data/words.zarr
      params: [seed]
      outs:
        - results/${item}_scst/checkpoint
      plots:
        - results/${item}_scst/curves/plots/metrics:
            x: step

  evaluate_self_critical:
    foreach: ${self_critical}
    do:
      cmd: >-
        python -m lat.stages.evaluate results/${item}_scst/checkpoint
        data/tables data/regions.zarr data/words.zarr results/${item}_scst --model ${item}_scst --baselines
      deps:
        - data/fingerprints/evaluate/${item}_scst.json
        - data/tables/summary.json
        - results/${item}_scst/checkpoint
        - data/tables/captions.parquet
        - data/regions.zarr
        - data/words.zarr
      outs:
        - results/${item}_scst/predictions
      metrics:
        - results/${item}_scst/metrics.json:
            cache: false

  seeds_self_critical:
    foreach: ${self_critical}
    do:
      cmd: >-
        python -m lat.stages.seeds ${item}_scst data/tables data/regions.zarr data/words.zarr results/${item}_scst
        --start results/${item}
      deps:
        - data/fingerprints/train/${item}_scst.json
        - data/fingerprints/evaluate/${item}_scst.json
        - data/tables/summary.json
        - results/${item}_scst/checkpoint
        - results/${item}_scst/metrics.json
        - results/${item}/seeds
        - data/tables/captions.parquet
        - data/regions.zarr
        - data/words.zarr
      params: [seed, seeds]
      outs:
        - results/${item}_scst/seeds

  report:
    cmd: python -m lat.stages.report results data/tables report scores.json
    deps: [data/fingerprints/report.json, results, data/tables/images.parquet, data/tables/summary.json]
    params: [dataset, features, words, train, self_critical, seed, seeds]
    outs:
      - report
      - scores.json:
          cache: false
