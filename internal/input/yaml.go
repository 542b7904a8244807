package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func decodeYAML(text []byte) ([]value, error) {
	if err := checkValueCount(text); err != nil {
		return nil, err
	}
	var (
		values []value
		c      converter
	)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, explainSyntax(text, len(values)+1, err)
		}
		root := document.Content[0]
		content, err := c.convert(root, 0, false)
		if err != nil {
			return nil, inDocument(len(values)+1, err)
		}
		values = append(values, value{content, root.Line})
	}
}

// checkValueCount counts the marks that can introduce a value, also where they stand in text or in a
// comment. The parser cannot count for us: it builds a whole document before it returns anything.
func checkValueCount(text []byte) error {
	values, line := 0, 1
	for i, c := range text {
		switch c {
		case '\n':
			line++
		case ',', '[', '{':
			values++
		case ':', '-', '?':
			if endsToken(text[i+1:]) {
				values++
			}
		}
		if values > maxValues {
			return tooMany(line)
		}
	}
	return nil
}

// endsToken is true before white space, and before what may be one of Unicode's line breaks.
func endsToken(rest []byte) bool {
	return len(rest) == 0 || rest[0] <= ' ' || rest[0] >= utf8.RuneSelf
}

// converter turns nodes into JSON values. It reads scalars as kubectl does, since
// that is what the cluster would get.
type converter struct {
	aliased int
}

func (c *converter) convert(node *yaml.Node, depth int, aliased bool) (any, error) {
	if depth > maxDepth {
		return nil, tooDeep(node.Line)
	}
	if aliased {
		if c.aliased += len(node.Value) + 32; c.aliased > maxAliased {
			return nil, fmt.Errorf("line %d: its aliases expand to more than %d MiB", node.Line, maxAliased>>20)
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.convert(node.Alias, depth+1, true)
	case yaml.MappingNode:
		return c.mapping(node, depth+1, aliased)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = c.convert(item, depth+1, aliased); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return scalar(node)
	}
}

func (c *converter) mapping(node *yaml.Node, depth int, aliased bool) (any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var merged []map[string]any
	for pair := range slices.Chunk(node.Content, 2) {
		content, err := c.convert(pair[1], depth, aliased)
		if err != nil {
			return nil, err
		}
		if pair[0].ShortTag() == "!!merge" {
			if merged != nil {
				return nil, repeated(pair[0].Line, "<<")
			}
			if merged, err = mergeSources(pair[0].Line, content, fields); err != nil {
				return nil, err
			}
			continue
		}
		name, err := c.convert(pair[0], depth, aliased)
		if err != nil {
			return nil, err
		}
		switch name.(type) {
		case nil, []any, map[string]any:
			return nil, fmt.Errorf("line %d: a key must be a string", pair[0].Line)
		}
		key := fmt.Sprint(name)
		if _, ok := fields[key]; ok {
			return nil, repeated(pair[0].Line, key)
		}
		fields[key] = content
	}
	for _, defaults := range merged {
		for key, content := range defaults {
			if _, ok := fields[key]; !ok {
				fields[key] = content
			}
		}
	}
	return fields, nil
}

// mergeSources refuses a merge over a field that stands above it: YAML says that the
// field wins, and kubectl that the merge does.
func mergeSources(line int, content any, above map[string]any) ([]map[string]any, error) {
	items, isList := content.([]any)
	if !isList {
		items = []any{content}
	}
	sources := make([]map[string]any, len(items))
	for i, item := range items {
		var ok bool
		if sources[i], ok = item.(map[string]any); !ok {
			return nil, fmt.Errorf("line %d: << merges only maps", line)
		}
		for _, key := range slices.Sorted(maps.Keys(sources[i])) {
			if _, ok := above[key]; ok {
				return nil, fmt.Errorf("line %d: kubectl would let << overwrite the field %q above it: put << first", line, key)
			}
		}
	}
	return sources, nil
}

func scalar(node *yaml.Node) (any, error) {
	switch tag := node.ShortTag(); {
	case tag == "!!str" && node.Style == 0:
		switch node.Value { // kubectl speaks YAML 1.1
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false, nil
		}
		return node.Value, nil
	case tag == "!!str" || tag == "!!timestamp" || tag == "!!merge":
		return node.Value, nil
	case !strings.HasPrefix(tag, "!!"):
		return nil, fmt.Errorf("line %d: a value starts with !, which makes it a YAML tag: quote it", node.Line)
	}
	var decoded any
	if err := node.Decode(&decoded); err != nil {
		return nil, fmt.Errorf("line %d: the value is not a %s", node.Line, node.ShortTag())
	}
	if text, ok := decoded.(string); ok && !utf8.ValidString(text) { // JSON would replace the odd bytes, and say nothing
		return nil, fmt.Errorf("line %d: the !!binary value is not UTF-8 text: for a field that takes base64, remove the tag", node.Line)
	}
	switch number := decoded.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, fmt.Errorf("line %d: %s is not a number that JSON has", node.Line, node.Value)
		}
		return normalNumber(number), nil
	}
	return decoded, nil
}
