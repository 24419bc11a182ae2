import pytest
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights as Coco

from lat.pipeline.words.counting_questions import DetectorClasses, counted_phrase

# As DETR lists them: with names for some ids that COCO never annotated.
DETR = [{68: "window", 26: "hat"}.get(index, name) for index, name in enumerate(Coco.COCO_V1.meta["categories"])]


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("How many people are in the bus?", "person"),
        ("how many red buses", "bus"),
        ("How many hot dogs are there?", "hot dog"),
        ("How many of the dogs are hot?", "dog"),
        ("How many knives and forks?", "knife"),
        ("How many wine glasses?", "wine glass"),
        ("How many sports balls?", "sports ball"),
        ("How many giraffe stand here?", "giraffe"),
        ("What is the number of sheep?", "sheep"),
        ("Count the mugs", "cup"),
        ("In the kitchen, how many fridges are there?", "refrigerator"),
        ("How many windows does the bus have?", None),
        ("How many dinosaurs are on the chair?", None),
        ("How many skiers?", None),
        ("How many pizza slices?", None),
        ("How many are there?", None),
    ],
)
def test_the_class_that_is_asked_about(question, found):
    assert DetectorClasses(DETR).asked_in(question) == found


def test_a_detector_that_was_trained_on_windows_has_them_under_any_alias():
    assert DetectorClasses(["tree", "window,pane"]).asked_in("How many panes?") == "window"


@pytest.mark.parametrize("question", ["What colour is the bus?", "Is there a bus?", "What is the number of the bus?"])
def test_questions_that_ask_for_no_count(question):
    assert counted_phrase(question) is None
