# The whole product with detectron2, which PyPI lacks. The solver takes the CUDA build where it finds a GPU driver,
# and the CPU build elsewhere.
name: lat
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - detectron2
  - pytorch>=2.10
  - torchvision
  - git
  - pip
  - pip:
      - --editable .[dev,yolo]
