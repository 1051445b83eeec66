name: Route a ticket
description: A classifier that starts poor. Score it with eval, then let tune improve it.
grammar: |
  root ::= "clothing" | "computers" | "garden" | "kitchen"
prompt: |-
  Which department of the shop should handle this ticket?

  {{text}}
sampling: {temperature: 0}
examples:
  accept: [garden, kitchen]
  reject: [toys, garden department]
# These cases are model-written and model-labelled.
cases:
  - {text: "None of the seeds have sprouted.", expect: garden}
  - {text: "Will these shrubs survive a frost?", expect: garden}
  - {text: "The hedge trimmer jams on thick branches.", expect: garden}
  - {text: "The handle of the spade snapped while I was digging.", expect: garden}
  - {text: "My toaster burns the bread.", expect: kitchen}
  - {text: "My fridge freezes the milk.", expect: kitchen}
  - {text: "The sleeves of the blouse are too long.", expect: clothing}
  - {text: "My router drops the Wi-Fi every hour.", expect: computers}
  - {text: "How do I sharpen the chef's knife?", expect: kitchen}
  - {text: "A button is missing from the shirt.", expect: clothing}
  - {text: "The roses arrived with brown leaves.", expect: garden}
  - {text: "My laptop will not boot.", expect: computers}
  - {text: "The kettle takes ages to boil.", expect: kitchen}
  - {text: "The hose leaks when I water the flowers.", expect: garden}
  - {text: "The wireless mouse keeps disconnecting.", expect: computers}
  - {text: "The webcam shows a black picture.", expect: computers}
  - {text: "Can the mixer knead pizza dough?", expect: kitchen}
  - {text: "The chopping board smells of onions.", expect: kitchen}
  - {text: "How do I install the printer driver?", expect: computers}
  - {text: "Which fertiliser is right for clay soil?", expect: garden}
  - {text: "Can I add more memory to this PC?", expect: computers}
  - {text: "Are these boots made of real leather?", expect: clothing}
  - {text: "The monitor flickers when I plug in the HDMI cable.", expect: computers}
  - {text: "How fast is the processor in this desktop?", expect: computers}
  - {text: "Is the raincoat really waterproof?", expect: clothing}
  - {text: "Can you shorten the hem of a wedding gown?", expect: clothing}
  - {text: "What can I use against weeds on my lawn?", expect: garden}
  - {text: "My lawn mower will not cut wet grass.", expect: garden}
  - {text: "The zip on the jacket broke on the first day.", expect: clothing}
  - {text: "Which size of suit would fit a tall man?", expect: clothing}
  - {text: "The laptop's battery lasts only an hour.", expect: computers}
  - {text: "How many cups does the rice cooker hold?", expect: kitchen}
  - {text: "The USB port does not see my memory stick.", expect: computers}
  - {text: "Can this baking dish go in the oven?", expect: kitchen}
  - {text: "Which graphics card is best for games?", expect: computers}
  - {text: "A pane of the greenhouse is cracked.", expect: garden}
  - {text: "Eggs stick to the frying pan.", expect: kitchen}
  - {text: "Do you sell cotton pyjamas for children?", expect: clothing}
  - {text: "The microwave leaves my food cold.", expect: kitchen}
  - {text: "The keyboard types every letter twice.", expect: computers}
  - {text: "My wool sweater shrank in the wash.", expect: clothing}
  - {text: "When should I plant these tulip bulbs?", expect: garden}
  - {text: "The seam of my trousers has split.", expect: clothing}
  - {text: "Can I swap these shoes for a larger pair?", expect: clothing}
  - {text: "How tall does this apple tree grow?", expect: garden}
  - {text: "The jeans are too tight at the waist.", expect: clothing}
  - {text: "Does this tablet run Windows?", expect: computers}
  - {text: "Two of the dinner bowls arrived chipped.", expect: kitchen}
  - {text: "The wheelbarrow came without its wheel.", expect: garden}
  - {text: "How often should I prune the vine?", expect: garden}
  - {text: "The lid does not fit the saucepan.", expect: kitchen}
  - {text: "Does this skirt come in black?", expect: clothing}
  - {text: "Do you sell compost for tomato plants?", expect: garden}
  - {text: "The hard drive makes a clicking noise.", expect: computers}
  - {text: "The blender leaks when I make soup.", expect: kitchen}
  - {text: "The coffee maker drips all over the counter.", expect: kitchen}
  - {text: "The flower pots have no drainage holes.", expect: garden}
  - {text: "I think my machine has a virus.", expect: computers}
  - {text: "Can I cook with this wok on an induction stove?", expect: kitchen}
  - {text: "Does lavender need full sun?", expect: garden}
  - {text: "The colour of the T-shirt has faded.", expect: clothing}
  - {text: "The scarf feels itchy on my neck.", expect: clothing}
  - {text: "The touchpad has stopped moving the cursor.", expect: computers}
  - {text: "Can you recover the files from my SSD?", expect: computers}
  - {text: "The forks and spoons have started to rust.", expect: kitchen}
  - {text: "Do you have this dress in a size 12?", expect: clothing}
  - {text: "I ordered blue socks and got green ones.", expect: clothing}
  - {text: "Are these plates safe in the dishwasher?", expect: kitchen}
  - {text: "Slugs are eating my seedlings.", expect: garden}
  - {text: "My hat is too big for my head.", expect: clothing}
  - {text: "Do you have a tin for baking muffins?", expect: kitchen}
  - {text: "I get a blue screen after the software update.", expect: computers}
