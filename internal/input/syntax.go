package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSearched bounds the text that is parsed again and again to place an error.
const maxSearched = 1 << 20

var (
	parserError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	tabIndent   = regexp.MustCompile(`^[ -]*\t`)
	hardSpace   = regexp.MustCompile(`^[ -]*([\w./-]+:)?\x{a0}`)
)

// explainSyntax places a parser's error, and names the causes that an editor does not show.
// The parser gives the line of the enclosing block, or the one before that, or none, and
// it reads ahead into the next document. So we look for the shortest text that fails alike.
func explainSyntax(text []byte, document int, err error) error {
	parts := parserError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	line, message := max(line, 1), parts[2]
	if strings.Contains(message, "exceeded max depth") {
		return inDocument(document, tooDeep(line))
	}
	if strings.HasPrefix(message, "unknown anchor") { // it quotes the text, which may be a password
		message = "a value starts with *, and is the alias of no anchor: define one above it, or quote it"
	}
	if len(text) > maxSearched {
		return inDocument(document, fmt.Errorf("line %d or below: %s", line, message))
	}

	lines := slices.Collect(bytes.Lines(text))
	before := sort.Search(len(lines)-1, func(i int) bool {
		_, again := parse(slices.Concat(lines[:i+1]...))
		return again != nil && again.Error() == err.Error()
	})
	begun, _ := parse(slices.Concat(lines[:before]...))
	switch line = before + 1; {
	case tabIndent.Match(lines[before]):
		message = "it is indented with a tab, and YAML allows only spaces"
	case bytes.HasPrefix(lines[before], []byte("```")):
		message = "it is the fence of a Markdown block: remove it"
	default:
		if i := slices.IndexFunc(lines[:line], hardSpace.Match); i >= 0 && i >= before-1 {
			line, message = i+1, "it has a no-break space (U+00A0) where YAML needs a plain one"
		}
	}
	return inDocument(max(document, begun), fmt.Errorf("line %d: %s", line, message))
}

// parse counts the documents before the first error.
func parse(text []byte) (documents int, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; documents++ {
		if err := decoder.Decode(&yaml.Node{}); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
	}
}
