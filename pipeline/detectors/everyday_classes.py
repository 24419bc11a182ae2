"""The default names for an open-vocabulary detector to label regions with. The first 80 are COCO's classes."""

_EVERYDAY_NAMES = """
person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, stop sign,
parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, backpack, umbrella, handbag,
tie, suitcase, frisbee, ski, snowboard, ball, kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket,
bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza,
donut, cake, chair, couch, potted plant, bed, table, toilet, television, laptop, computer mouse, remote control,
keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors, teddy bear, hair dryer,
toothbrush,

man, woman, boy, girl, baby, player, head, face, hair, eye, ear, nose, mouth, beard, neck, arm, hand, finger, leg, foot,
tail, wing, horn, tusk, paw, beak, mane, hoof, feather,

shirt, jacket, coat, sweater, vest, suit, dress, skirt, pants, jeans, shorts, swimsuit, wetsuit, uniform, apron, hat,
cap, helmet, scarf, glove, belt, sock, shoe, boot, sandal, eyeglasses, sunglasses, goggles, mask, watch, bracelet,
necklace, earring, ring, button, pocket, collar, wallet, bag,

goat, pig, donkey, camel, deer, antelope, lion, tiger, monkey, rabbit, squirrel, mouse, fox, rhinoceros, hippopotamus,
chicken, duck, goose, swan, pigeon, seagull, parrot, owl, penguin, flamingo, ostrich, fish, dolphin, turtle, frog,
snake, lizard, crab, butterfly, bee, spider, seashell,

van, taxi, tractor, trailer, scooter, cart, carriage, stroller, wheelchair, train car, tram, helicopter, ship, sailboat,
canoe, crane, wheel, tire, headlight, windshield, license plate, engine, propeller, sail, paddle, saddle, seat,

building, house, tower, church, barn, bridge, tent, roof, chimney, balcony, window, door, gate, fence, wall, floor,
ceiling, arch, column, staircase, railing, brick, tile, road, sidewalk, crosswalk, railroad track, platform, pier,
runway, pole, wire, street light, sign, street sign, billboard, banner, flag, traffic cone, mailbox, trash can,
fountain, statue, awning, antenna, ladder, pipe, ramp, swimming pool, graffiti,

sky, cloud, sun, moon, mountain, hill, field, grass, tree, palm tree, tree trunk, branch, leaf, bush, flower, plant,
cactus, log, rock, sand, dirt, snow, water, wave, beach, river, hay, fire, smoke, shadow,

desk, stool, armchair, coffee table, nightstand, dresser, cabinet, drawer, shelf, bookcase, countertop, stove,
stove burner, dishwasher, washing machine, range hood, faucet, bathtub, shower, urinal, mirror, towel, toilet paper,
soap, tissue box, curtain, blinds, rug, pillow, cushion, blanket, tablecloth, lamp, light, light bulb, chandelier,
candle, fan, fireplace, radiator, air conditioner, power outlet, light switch, handle, knob, hook, picture, poster,
magnet, basket, bucket, box, barrel, flower pot, broom, cage,

computer, monitor, tablet, telephone, camera, speaker, headphones, microphone, printer, game controller, cable, battery,
calculator, pen, pencil, paper, notebook, newspaper, magazine, envelope, card, sticker, label, logo, letter, number,
arrow, stripe, whiteboard, key, coin, banknote, hammer, screwdriver, wrench, screw, shovel, brush, rope, chain, tape,
pill, cigarette,

plate, tray, drinking glass, mug, jar, can, pitcher, kettle, teapot, pot, pan, lid, container, cutting board, blender,
coffee maker, spatula, chopsticks, straw, napkin, salt shaker,

bread, toast, bun, bagel, croissant, pastry, muffin, cupcake, cookie, pie, pancake, candy, chocolate, ice cream,
slice of pizza, hamburger, french fries, sausage, bacon, meat, shrimp, egg, cheese, rice, pasta, soup, salad, sushi,
sauce, coffee, wine, beer, juice, lemon, lime, pear, peach, grape, strawberry, blueberry, cherry, kiwi, mango,
pineapple, watermelon, coconut, avocado, tomato, potato, onion, garlic, bell pepper, cucumber, pickle, lettuce, cabbage,
corn, bean, mushroom, olive, pumpkin, nut,

baseball, tennis ball, soccer ball, basketball, golf club, hockey stick, ski pole, net, scoreboard, parachute, swing,
guitar, piano, drum, violin, trumpet, toy, doll, stuffed animal, balloon, gift, ribbon, trophy, bell, cross, star,
heart
"""
EVERYDAY_CLASSES = [name.strip() for name in _EVERYDAY_NAMES.split(",")]
