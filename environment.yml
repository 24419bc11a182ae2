# The whole product with detectron2, which PyPI lacks. `make conda` creates it in .conda, with the CUDA build of
# detectron2 and PyTorch on a GPU machine and the CPU build elsewhere.
name: lat
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - detectron2
  - pytorch>=2.10
  - torchvision
  - pyarrow # PyPI's loads the system's C++ runtime, which can be too old for the torch that is imported after it
  - git
  - pip
  - pip:
      - --editable .[dev,serve,yolo]
