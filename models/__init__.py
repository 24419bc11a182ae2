"""The models, one architecture to a file. They are plain PyTorch modules that take a `Batch`.

The LAT paper's names for the inputs are used throughout:

    V  each region's visual features
    B  each region's box
    L  the word vector of each region's class label
    Q  the word vector of each word of the question

In tensor shapes, N is the batch size, R the number of regions, T the number of words, C the width of V, and D the
width of a word vector. A "real" region or word is one that is not padding.

Equation and section numbers refer to the LAT paper, unless a file says otherwise.
"""
