package recital

import "strings"

// The filler and the passages share almost no words, so that a model which has
// found its place in a passage has only one way to go on.

var fillerSentences = []string{
	"The {person} went down to the {place} {time} and found the {thing} {state}.",
	"Nobody at the {place} could say why the {thing} had been {state} for so long.",
	"It was agreed that the {person} would {act} the {thing} {time}, if the weather allowed.",
	"According to the {person}, the {thing} at the {place} was {state} and would need some work.",
	"There was little to do {time}, so the {person} stayed to {act} the {thing}.",
	"A note from the {place} asked whether anyone had time to {act} the {thing}.",
	"When the {person} came back {time}, the {thing} was still {state}.",
	"The cost of a new {thing} was talked over at the {place}, but nothing was settled.",
	"Most people thought that the {person} was right to {act} it, although the {person} did not.",
	"The way to the {place} was busy {time}, and the {person} was late again.",
	"In the end they chose to {act} the old {thing} and keep it at the {place}.",
	"The {person} wrote that the {thing} looked {state}, and that the {place} should be told.",
}

var fillerWords = map[string][]string{
	"person": list("clerk, baker, foreman, teacher, driver, nurse, miller, porter, surveyor, treasurer, caretaker, grocer, mason, librarian, engineer, secretary"),
	"place":  list("station, market, school, town hall, depot, post office, mill, library, yard, clinic, bakery, workshop, bank, inn, quay, office"),
	"thing":  list("gate, roof, ledger, boiler, cart, fence, clock, pump, stove, notice board, drain, bench, door, scale, timetable, shelf"),
	"state":  list("in good order, half finished, out of use, left open, badly worn, newly painted, out of place, damp, as it should be, hard to reach"),
	"act":    list("repair, check, move, clean, measure, replace, look at, put away, paint, sell"),
	"time":   list("on Monday, that morning, after lunch, in the spring, late on Friday, the next day, at noon, last winter, in the evening, a week later"),
}

var (
	adjectives = strings.Fields(`amber ancient arctic bashful bitter bold brave bright bronze calm careful cheerful clever
		clumsy copper crimson crooked curious dainty dizzy dusty eager elegant emerald faithful fierce fluffy foggy fragrant
		frozen gentle giant gloomy golden graceful greedy grumpy hollow honest humble hungry icy ivory jealous jolly lazy lonely
		loyal lucky marble mighty modest muddy narrow nervous nimble noble noisy orange patient playful polite proud purple
		quiet rapid restless rocky royal rusty sandy scarlet secret shiny silent silver sleepy slender smoky snowy solemn spicy
		sticky stormy stubborn sunny tender thirsty timid tiny tropical velvet violet weary wicked wooden woolly yellow`)
	creatures = strings.Fields(`acrobats badgers bandits bears beavers beetles bishops camels captains cats clowns cowboys
		crabs crows dancers dolphins donkeys dragons ducks eagles elephants elves foxes frogs ghosts goats goblins hawks horses
		hunters kings kittens knights lions lizards monkeys monks otters owls parrots penguins pilgrims pirates poets princes
		rabbits robots sailors sharks soldiers spiders squirrels swans tigers turtles whales witches wizards wolves zebras`)
	deeds = strings.Fields(`admired balanced borrowed bought buried carried carved caught chased collected counted covered
		crushed decorated delivered dragged dropped folded followed gathered grabbed guarded hid hugged inspected invented juggled
		kicked lifted loaded melted offered packed planted polished pulled pushed rescued rolled scattered shook sketched smuggled
		sorted spilled stacked stole swallowed tasted threw tossed traded washed watched weighed wrapped`)
	objects = strings.Fields(`anchors apples arrows balloons bananas barrels baskets bells blankets boots bottles bracelets
		buttons candles carpets carrots cherries coins compasses crowns cushions diamonds drums feathers flags flutes gloves grapes
		guitars hammers helmets jackets jewels kites ladders lanterns lemons maps masks medals mirrors mushrooms needles onions
		peaches pearls pebbles pencils pianos pillows pumpkins puzzles ribbons saddles shields spoons statues swords tomatoes
		trumpets umbrellas violins wagons whistles`)
	links = strings.Fields(`above across against along amid among around atop behind below beneath beside between beyond
		inside near outside past through toward under upon within`)
	scenes = strings.Fields(`beaches bridges cabins canals canyons castles caves cellars cliffs clouds cottages craters
		deserts dunes farms fields forests fountains gardens glaciers groves harbors hills islands jungles kitchens lagoons lakes
		marshes meadows mountains oceans orchards palaces planets ponds prairies pyramids reefs rivers ruins shores streams swamps
		temples tents theaters towers tunnels valleys villages vineyards volcanoes waterfalls`)
)

func list(s string) []string { return strings.Split(s, ", ") }
