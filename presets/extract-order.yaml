name: Extract an order
description: An extractor with cases, which eval scores field by field.
dialect: json
grammar: |
  {
    "type": "object",
    "properties": {
      "item": {"type": "string", "maxLength": 30},
      "quantity": {"type": "integer", "minimum": 1, "maximum": 9999},
      "city": {"type": "string", "maxLength": 30}
    },
    "required": ["item", "quantity", "city"]
  }
prompt: |-
  Extract the item, the quantity and the city of this order as JSON.

  {{text}}
sampling: {temperature: 0, max_tokens: 96}
examples:
  accept: ['{"item": "pens", "quantity": 2, "city": "Bern"}']
  reject: ['{"item": "pens", "quantity": 0, "city": "Bern"}']
# These cases are model-written and model-labelled.
cases:
  - text: Please send 3 notebooks to Lisbon.
    expect: {item: notebooks, quantity: 3, city: Lisbon}
  - text: We need 12 chairs at the Oslo office.
    expect: {item: chairs, quantity: 12, city: Oslo}
  - text: Ship two monitors to Denver, please.
    expect: {item: monitors, quantity: 2, city: Denver}
  - text: Our shop in Kyoto has run out of candles, so send 40.
    expect: {item: candles, quantity: 40, city: Kyoto}
  - text: Order 6 helmets for the site in Leeds.
    expect: {item: helmets, quantity: 6, city: Leeds}
  - text: Could you get five lamps to Madrid by Monday?
    expect: {item: lamps, quantity: 5, city: Madrid}
  - text: Toronto wants 25 mugs.
    expect: {item: mugs, quantity: 25, city: Toronto}
  - text: I'd like 8 towels delivered to Dublin.
    expect: {item: towels, quantity: 8, city: Dublin}
  - text: 'For the Berlin team: 15 keyboards.'
    expect: {item: keyboards, quantity: 15, city: Berlin}
  - text: Send ten blankets to our shelter in Chicago.
    expect: {item: blankets, quantity: 10, city: Chicago}
  - text: Can we have 200 envelopes in Vienna next week?
    expect: {item: envelopes, quantity: 200, city: Vienna}
  - text: The school in Nairobi asked for 30 calculators.
    expect: {item: calculators, quantity: 30, city: Nairobi}
  - text: Four ladders to Perth, as soon as you can.
    expect: {item: ladders, quantity: 4, city: Perth}
  - text: Hi, this is Ana from Porto. We'd like 9 umbrellas.
    expect: {item: umbrellas, quantity: 9, city: Porto}
  - text: Put me down for 7 pillows. I live in Boston.
    expect: {item: pillows, quantity: 7, city: Boston}
  - text: Deliver 50 plates to the hotel in Rome.
    expect: {item: plates, quantity: 50, city: Rome}
  - text: We are short of batteries in Seoul and need 60.
    expect: {item: batteries, quantity: 60, city: Seoul}
  - text: Three tents for the camp near Calgary, thanks.
    expect: {item: tents, quantity: 3, city: Calgary}
  - text: Dispatch 18 jackets to Helsinki today.
    expect: {item: jackets, quantity: 18, city: Helsinki}
  - text: Our Mumbai branch would like 11 printers.
    expect: {item: printers, quantity: 11, city: Mumbai}
  - text: Please arrange for 24 bottles to reach Lyon.
    expect: {item: bottles, quantity: 24, city: Lyon}
  - text: Book a delivery of six desks to Austin.
    expect: {item: desks, quantity: 6, city: Austin}
  - text: The clinic in Lima needs 500 gloves.
    expect: {item: gloves, quantity: 500, city: Lima}
  - text: 14 backpacks, to be sent to Prague.
    expect: {item: backpacks, quantity: 14, city: Prague}
  - text: Could our Cairo store get twenty fans?
    expect: {item: fans, quantity: 20, city: Cairo}
  - text: I want to buy 2 bicycles and have them sent to Utrecht.
    expect: {item: bicycles, quantity: 2, city: Utrecht}
  - text: Warsaw is asking for another 35 cables.
    expect: {item: cables, quantity: 35, city: Warsaw}
  - text: Kindly forward 16 mirrors to the showroom in Milan.
    expect: {item: mirrors, quantity: 16, city: Milan}
  - text: By 5 May we need 45 folders in Geneva.
    expect: {item: folders, quantity: 45, city: Geneva}
  - text: Get eight kettles over to Glasgow.
    expect: {item: kettles, quantity: 8, city: Glasgow}
  - text: Room 12 of our Dallas office needs 4 whiteboards.
    expect: {item: whiteboards, quantity: 4, city: Dallas}
  - text: A dozen spoons to Naples, please.
    expect: {item: spoons, quantity: 12, city: Naples}
