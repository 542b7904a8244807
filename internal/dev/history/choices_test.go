package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// choices are the spec from which a scene builds a formation: one option for each question that it asks.
type choices struct {
	random   *rand.Rand
	answers  map[string]string
	options  map[string][]string // of the questions that the latest build asked
	isSeldom map[string]bool
}

func newChoices(random *rand.Rand) *choices {
	return &choices{random: random, answers: map[string]string{}, options: map[string][]string{}, isSeldom: map[string]bool{}}
}

// pick returns the answer to a question, which is drawn when it is first asked.
func (c *choices) pick(question string, options ...string) string {
	c.options[question] = options
	if _, answered := c.answers[question]; !answered {
		c.answers[question] = oneOf(c.random, options)
	}
	return c.answers[question]
}

func (c *choices) has(question string) bool { return c.pick(question, "no", "yes") == "yes" }

// seldom is pick for an immutable field. Most changes to one end in a stall, which hides the rest of the child.
func (c *choices) seldom(question string, options ...string) string {
	c.isSeldom[question] = true
	return c.pick(question, options...)
}

// change gives some questions of the latest build another answer, and says which.
func (c *choices) change() string {
	questions := slices.Sorted(maps.Keys(c.options))
	c.random.Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	var changes []string
	for _, question := range questions[:1+c.random.IntN(1+len(questions)/3)] {
		if c.isSeldom[question] && c.random.IntN(3) > 0 {
			continue
		}
		old := c.answers[question]
		c.answers[question] = oneOf(c.random, slices.DeleteFunc(slices.Clone(c.options[question]), func(o string) bool { return o == old }))
		changes = append(changes, fmt.Sprintf("%s: %s -> %s", question, old, c.answers[question]))
	}
	clear(c.options)
	return strings.Join(changes, "; ")
}

func (c *choices) String() string {
	var answers []string
	for _, question := range slices.Sorted(maps.Keys(c.options)) {
		answers = append(answers, question+": "+c.answers[question])
	}
	return strings.Join(answers, "; ")
}

func oneOf[T any](random *rand.Rand, options []T) T { return options[random.IntN(len(options))] }

// pairs reads an option such as "a=1,b=2". The option "none" has no pairs.
func pairs(option string) map[string]string {
	result := map[string]string{}
	for _, pair := range words(option) {
		key, value, _ := strings.Cut(pair, "=")
		result[key] = value
	}
	return result
}

// words reads an option such as "a,b". The option "none" has no words.
func words(option string) []string {
	if option == "none" {
		return nil
	}
	return strings.Split(option, ",")
}
