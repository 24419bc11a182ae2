# A catalogue: one node per data set, of which `dvc repro` runs only the selected one.
# Outputs here are not cached, because a cached output that was never built makes `dvc pull` fail.
vars:
  - ../params.yaml

stages:
  fetch:
    foreach: ${datasets}
    do:
      wdir: ..
      cmd: python -m lat.stages.fetch ${key} data/files/${key}.json
      deps:
        - data/fingerprints/fetch.json
        - ${item.path}
      outs:
        - data/files/${key}.json:
            cache: false
