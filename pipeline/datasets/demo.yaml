# The demo's cast, cut from photographs that ship in scikit-image, and the wording of its questions and captions.
# A cut is left, top, right, bottom in the photograph's pixels. Names are [singular, plural].
cast:
  person:
    cuts:
      - [astronaut.png, [10, 0, 380, 512]]
      - [camera.png, [0, 50, 340, 512]]
    names: [[person, people], [human, humans], [adult, adults]]
  cat:
    cuts:
      - [chelsea.png, [20, 0, 400, 300]]
    names: [[cat, cats], [kitten, kittens], [animal, animals], [pet, pets]]
  cup:
    cuts:
      - [coffee.png, [150, 10, 425, 320]]
    names: [[cup, cups], [mug, mugs], [drink, drinks]]
  motorcycle:
    cuts:
      - [motorcycle_left.png, [105, 70, 700, 465]]
    names: [[motorcycle, motorcycles], [motorbike, motorbikes], [vehicle, vehicles]]

# Grey textures, each tinted with one of the colours.
textures: [brick.png, grass.png, gravel.png]
colours:
  blue: [90, 130, 200]
  green: [90, 170, 100]
  grey: [160, 160, 160]
  yellow: [215, 200, 90]

wording:
  count:
    - How many {plural} are there?
    - How many {plural} are in the picture?
    - How many {plural} can you see?
    - How many {plural} does this photo show?
    - What is the number of {plural} in this image?
  present:
    - Is there {a_singular} in the picture?
    - Can you see {a_singular}?
    - Are there any {plural} here?
  commonest:
    - What appears most often?
    - What is there the most of in this picture?
  colour:
    - What colour is the background?
    - Which colour is behind everything?
  caption:
    - "{things} on a {colour} background."
    - A picture of {things}.
    - A collage that shows {things}.
    - A {colour} surface with {things} on it.
    - "{things} in front of a {colour} wall."
