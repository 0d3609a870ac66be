package recital

import (
	"fmt"
	"regexp"
	"strings"
)

// A small model loses its place in sentences that are all built alike, and copies well where its sense of the
// language helps. So each of these has a shape and a first word of its own, and blanks that only the prompt can fill.
var storySentences = lines(`
Long ago, a band of {adjectives} {creatures} set sail with a cargo of {objects}.
During the third night a storm broke the mast, and waves swept their {objects} into the sea.
Luckily, some {adjectives} {creatures} heard them shouting and rowed out to help.
Everyone spent the winter near the {scenes}, learning how to make {objects}.
As spring arrived, the queen sent a letter asking for twelve boxes of {objects}.
No road led to her palace, so two {creatures} carried everything over the {scenes}.
Halfway there, thieves dressed as {creatures} jumped out from behind a rock.
Their leader, a tall and {adjectives} woman, demanded all the {objects} at once.
Instead of fighting, the youngest traveler sang a song about {adjectives} {scenes}.
Such music had never been heard before, and even the {creatures} began to cry.
By sunset both sides had become friends, sharing bread and {objects} around a fire.
Years later, children still tell this story whenever they visit the {scenes}.
Historians doubt it, pointing out that {creatures} never owned any {objects}.
Yet a museum in the capital displays three {adjectives} {objects} as proof.
Grandmother always warned us against lending {objects} to strangers from the {scenes}.
If you listen closely at midnight, you can hear {creatures} whispering beneath the floor.
Scientists recently discovered that {adjectives} {creatures} can sleep while standing up.
My uncle once traded his entire farm for a sack full of {objects}.
Deep inside the {scenes} lies a treasure that only {creatures} know how to find.
Every summer, thousands of tourists climb the {scenes} to take pictures of {creatures}.
Suddenly the lights went out, and somebody screamed that the {objects} were missing.
Detectives followed a trail of {adjectives} footprints leading straight toward the {scenes}.
Perhaps the strangest clue was a photograph of {creatures} wearing {objects} on their heads.
Legend says that whoever touches the {adjectives} {objects} will be granted one wish.
Unfortunately, our guide forgot his glasses and mistook the {creatures} for statues.
Dinner consisted of soup, cheese, and a cake decorated with tiny {objects}.
Afterwards we danced until dawn, while {adjectives} {creatures} played the fiddle.
Far to the north, beyond the {scenes}, snow falls for eleven months of the year.
Merchants came from distant countries, hoping to exchange silk for {objects}.
War nearly broke out between the {creatures} and their {adjectives} neighbors.
Peace returned only because a little girl offered her {objects} as a gift.
Nowadays it is against the law to feed {creatures} or chase them through the {scenes}.
Her diary describes a dream in which {objects} rained down from a {adjectives} sky.
Doctors recommend fresh air, plenty of water, and long walks among the {scenes}.
Once the fog lifted, we could see hundreds of {creatures} waiting on the opposite shore.
Artists love to draw the {adjectives} {scenes}, especially just before a thunderstorm.
Never open the cellar without first putting your {objects} somewhere safe.
Rumors spread quickly that the prince had secretly hired {creatures} as spies.
Seven judges gave the prize to a machine that turns sand into {objects}.
Meanwhile, across the border, {adjectives} {creatures} were digging a tunnel by candlelight.
Of all the places I have lived, none was quieter than those {adjectives} {scenes}.
Birthdays are celebrated here by hanging {objects} from the branches of an oak tree.
Fishermen believe that seeing {creatures} before breakfast brings good fortune.
Under her pillow she kept a map of the {scenes}, drawn in purple ink.
Tomorrow the circus comes to town, bringing forty {creatures} and a {adjectives} magician.
Tickets cost five dollars each, unless you can pay with {objects} instead.
Smoke rose above the {scenes}, signaling that the feast was about to begin.
Because he was afraid of heights, the giant asked some {creatures} to fetch his {objects}.
Two brothers argued for a whole week over who should inherit the {adjectives} {objects}.
Eventually their mother lost her patience and gave the lot to passing {creatures}.
Astronomers have named a new comet after the {adjectives} {scenes} of their homeland.
Please remember to wipe your feet, since the {creatures} have just washed the stairs.
Hidden behind the curtain was a staircase, littered with dust and broken {objects}.
Wild {creatures} migrate south each autumn, stopping to rest in the {scenes}.
What surprised the emperor most was how {adjectives} his new {objects} looked in the moonlight.
Students must write an essay explaining why {creatures} are so fond of {objects}.
Floods destroyed the harvest, forcing many families to flee to the {scenes}.
Although she was ninety years old, the widow could still juggle six {objects}.
Spies reported that an army of {adjectives} {creatures} was marching along the coast.
Just then a messenger arrived on horseback, breathless and covered in {objects}.
Poems about the {scenes} usually end with a wedding or a shipwreck.
He apologized politely, bowed to the {creatures}, and vanished without a trace.
Somewhere in the attic sits a trunk where I stored my {adjectives} {objects}.
Weeks passed without any news, until a bottle washed ashore near the {scenes}.
Inside was a riddle that had puzzled the wisest {creatures} for centuries.
Its answer turned out to be nothing more than a pair of {adjectives} {objects}.
Cooks in the royal kitchen stir their stew with {objects} rather than ladles.
Finally the gates swung open, revealing {adjectives} {scenes} as far as the eye could see.
`)

// landmarkSentences of them are the landmark's alone, since it shares its prompts with other passages.
const landmarkSentences = 6

var storyWords = map[string][]string{"{adjectives}": adjectives, "{creatures}": creatures, "{objects}": objects, "{scenes}": scenes}

var articleBeforeVowel = regexp.MustCompile(` a ([aeiou]|honest)`)

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

// storyPassage returns at least n words of the sentences, in an order and with blanks that the dice choose.
// They are numbered, since a bare full stop does not tell a model which one comes next.
func storyPassage(d dice, n int, sentences []string) string {
	order, words := deck{all: sentences}, map[string]*deck{}
	var told []string
	for n > 0 {
		sentence := blank.ReplaceAllStringFunc(order.deal(d), func(name string) string {
			if words[name] == nil {
				words[name] = &deck{all: storyWords[name]}
			}
			return words[name].deal(d)
		})
		told = append(told, fmt.Sprintf("%d. %s", len(told)+1, articleBeforeVowel.ReplaceAllString(sentence, " an $1")))
		n -= len(strings.Fields(sentence))
	}
	return strings.Join(told, "\n")
}
