package input_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/internal/input"
)

const (
	head  = "apiVersion: v1\nkind: ConfigMap\n"
	first = head + `metadata:
  name: a
  labels:
    tier: web
data:
  page: |
    Grüße 🙂
    bye
`
	second = head + `metadata:
  name: b
  labels:
    tier: web
`
	clean = first + "---\n" + second

	firstJSON  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","labels":{"tier":"web"}},"data":{"page":"Grüße 🙂\nbye\n"}}`
	secondJSON = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b","labels":{"tier":"web"}}}`
)

func contents(t *testing.T, text string) (all []map[string]any) {
	t.Helper()
	documents, err := input.Read("in.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range documents {
		all = append(all, d.Object.Object)
	}
	return all
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func item(document string) string {
	return "- " + strings.ReplaceAll(strings.TrimSuffix(document, "\n"), "\n", "\n  ") + "\n"
}

func TestFilesAsPeopleSaveThemReadAsCleanOnes(t *testing.T) {
	var want []map[string]any
	if err := kjson.Unmarshal([]byte("["+firstJSON+","+secondJSON+"]"), &want); err != nil {
		t.Fatal(err)
	}
	const mark = "\ufeff"
	for name, text := range map[string]string{
		"clean":                  clean,
		"CRLF":                   crlf(clean),
		"CR":                     strings.ReplaceAll(clean, "\n", "\r"),
		"a byte-order mark":      mark + clean,
		"joined files":           mark + first + mark + "---\n" + second,
		"PowerShell":             inUTF16(binary.LittleEndian, mark+crlf(clean)),
		"big-endian UTF-16":      inUTF16(binary.BigEndian, mark+clean),
		"no last line end":       strings.TrimSuffix(clean, "\n"),
		"empty documents":        "---\n---\n" + first + "---\n\n---\nnull\n---\n" + second + "...\n---\n",
		"comments":               "# one\n---\n# Source: a\n" + strings.Replace(first, "name: a", "name: a # why", 1) + "--- # two\n" + second + "---\n# end",
		"a List":                 "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: \"\"}\nitems:\n" + item(first) + item(second),
		"a typed List":           "apiVersion: v1\nkind: ConfigMapList\nitems:\n" + item(first) + item(second),
		"an empty List":          "apiVersion: v1\nkind: List\nitems: []\n---\n" + clean,
		"anchors":                "- &a\n  " + item(strings.Replace(first, "labels:", "labels: &labels", 1))[2:] + "- <<: [{kind: ConfigMap}, {apiVersion: v1, kind: X}]\n  metadata: {name: b, labels: *labels}\n",
		"a stream of JSON":       firstJSON + "\n" + secondJSON,
		"JSON between ---":       firstJSON + "\n---\n" + secondJSON,
		"JSON with tabs":         crlf(mark + "[\n\t" + firstJSON + ",\n\t" + secondJSON + "\n]\n"),
		"JSON with only ASCII":   strings.Replace(firstJSON, "🙂", `\ud83d\ude42`, 1) + secondJSON,
		"JSON from PowerShell":   inUTF16(binary.LittleEndian, mark+`{"apiVersion":"v1","kind":"List","items":[`+firstJSON+","+secondJSON+"]}\r\n"),
		"flow style, like JSON":  firstJSON + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {tier: web},},}",
		"JSON with a last comma": "[" + firstJSON + "," + secondJSON + ",]",
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, contents(t, text)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestValuesMeanWhatTheyMeanToKubectl(t *testing.T) {
	for _, value := range []string{
		"yes", "No", "on", "y", `"yes"`, "'no'", "!!str yes", "True", "~", "", "null", "0644", "0o644", "0x1f", "089", "1_000", "+1", "-0",
		"1.0", "1.10", "1e3", ".5", "1:30", "9007199254740993", "18446744073709551615", "2030-01-01", "2030-01-01T00:00:00Z",
		"!!binary aGk=", `!!int "1"`, "<<", "=", ">-\n  a\n  b", `"\e\x85"`, "{1: a, no: b, 1.50: c}", "[&a {b: 1, c: 1}, {<<: *a, c: 2}, {d: 1, <<: *a}]",
	} {
		text := head + "value: " + value + "\n"
		var want map[string]any
		data, err := yaml.YAMLToJSON([]byte(text))
		if err == nil {
			err = kjson.Unmarshal(data, &want)
		}
		if err != nil {
			t.Fatalf("%s: %v", value, err)
		}
		if diff := cmp.Diff([]map[string]any{want}, contents(t, text)); diff != "" {
			t.Errorf("%s (-kubectl +ours):\n%s", value, diff)
		}
	}
}

func TestMistakesNameTheFileTheDocumentAndTheLine(t *testing.T) {
	const before = head + "---\n" + head // the mistake starts in line 6
	for text, want := range map[string]string{
		before + "a:\n  b: 1\n  b: 2\n":               `document 2: line 8: the field "b" is repeated`,
		before + "1: a\n'1': b\n":                     `document 2: line 7: the field "1" is repeated`,
		before + "<<: {a: 1}\n<<: {a: 2}\n":           `document 2: line 7: the field "<<" is repeated`,
		before + "a: 1\n<<: {a: 2}\n":                 `document 2: line 7: kubectl would let << overwrite the field "a" above it: put << first`,
		before + "<<: 1\n":                            "document 2: line 6: << merges only maps",
		before + "a:\n\tb: 1\n":                       "document 2: line 7: it is indented with a tab, and YAML allows only spaces",
		before + "a:\n  b: x\n\n\n  \tc: 1\n":         "document 2: line 10: it is indented with a tab, and YAML allows only spaces",
		crlf(before + "a:\n-\tb\n"):                   "document 2: line 7: it is indented with a tab, and YAML allows only spaces",
		before + "a:\n  b: 1\n  c: 1\n d: 1\ne: 1\n":  "document 2: line 9: did not find expected key",
		before + "a: [x\nb: 1\n":                      "document 2: line 6: did not find expected ',' or ']'",
		before + "a: *b\nc: 1\n":                      "document 2: line 6: a value starts with *, and is the alias of no anchor: define one above it, or quote it",
		before + "a: \x1b[0m\n":                       "document 2: line 6: control characters are not allowed",
		before + "a:\u00a01\nb: 1\n":                  "document 2: line 6: it has a no-break space (U+00A0) where YAML needs a plain one",
		before + "a: !vault x\n":                      "document 2: line 6: a value starts with !, which makes it a YAML tag: quote it",
		before + "a: !!binary kGk=\n":                 "document 2: line 6: the !!binary value is not UTF-8 text: for a field that takes base64, remove the tag",
		before + "a: .inf\n":                          "document 2: line 6: .inf is not a number that JSON has",
		before + "a: {{ .Values.a }}\n":               "document 2: line 6: a key must be a string",
		head + "---\n@a: b\n":                         "document 2: line 4: found character that cannot start any token",
		"```yaml\n" + head + "```\n":                  "document 1: line 1: it is the fence of a Markdown block: remove it",
		head + "---\nhello\n":                         "document 2 (line 4): it is not an object with apiVersion and kind",
		head + "---\napiVersion: v1\nKind: A\n":       "document 2 (line 4): kind is missing, or is not a string",
		"apiVersion: v1\nkind: List\nitems: [1, 2]\n": "document 1 (line 1), item 1: it is not an object with apiVersion and kind",
		"apiVersion: v1\nkind: List\nitems: {}\n":     "document 1 (line 1): items is not a list",
		"apiVersion: v1\nkind: List\nitem: []\n":      `document 1 (line 1): a List has no field "item"`,
		secondJSON + "\n{\"a\": 1,\n\"a\": 2}":        `document 2: line 3: the field "a" is repeated`,
		secondJSON + "\n---\n{\"a\": 1,\n\"a\": 2}":   `document 2: line 4: the field "a" is repeated`,
		"{\n\"a\": \"b\"\n\"c\": 1}":                  `document 1: line 3: invalid character '"' after object key:value pair`,
		"{\n\"a\": [":                                 "document 1: line 2: unexpected EOF",
		"{\"a\": 1e999}":                              "document 1: line 1: the number is out of range",
	} {
		if documents, err := input.Read("in.yaml", strings.NewReader(text)); err == nil || err.Error() != "in.yaml: "+want || documents != nil {
			t.Errorf("%q:\n got %v\nwant in.yaml: %s", text, err, want)
		}
	}
}

func TestTextThatCannotBeDecodedIsRefusedWithItsLineAndCause(t *testing.T) {
	const (
		mark    = "\ufeff"
		notUTF8 = "it is neither UTF-8 nor UTF-16: save it as UTF-8"
		hasNUL  = "it has a NUL byte, so it may be UTF-32, or UTF-16 with no byte-order mark: save it as UTF-8"
		broken  = "it is UTF-16 with a broken character (U+FFFD): correct it, and save the file as UTF-8"
	)
	long := strings.Repeat("# Grüße\n", 5000) // several of the decoder's buffers
	for name, c := range map[string]struct{ text, want string }{
		"Latin-1":                       {head + "---\n" + head + "a: caf\xe9\n", "line 6: " + notUTF8},
		"Latin-1 after a UTF-8 mark":    {mark + head + "a: caf\xe9\nb: 1\n", "line 3: " + notUTF8},
		"Latin-1 far down":              {crlf(long + "a: caf\xe9\n" + long), "line 5001: " + notUTF8},
		"UTF-8 that is cut short":       {mark + head + "a: caf\xc3", "line 3: " + notUTF8},
		"UTF-16 with no mark":           {inUTF16(binary.LittleEndian, clean), "line 1: " + hasNUL},
		"big-endian UTF-16, no mark":    {inUTF16(binary.BigEndian, second), "line 1: " + hasNUL},
		"UTF-16 appended to UTF-8":      {head + inUTF16(binary.LittleEndian, "a: b\n"), "line 3: " + hasNUL},
		"UTF-32":                        {"\xff\xfe\x00\x00a\x00\x00\x00", "line 1: " + hasNUL},
		"UTF-16 with an odd byte":       {"\xff\xfea\x00b", "line 1: " + broken},
		"UTF-16 that ends in a pair":    {"\xff\xfea\x00\x3d\xd8", "line 1: " + broken},
		"UTF-16 with half a pair in it": {inUTF16(binary.BigEndian, mark+head) + "\xd8\x3d\x00a\x00\n", "line 3: " + broken},
	} {
		if documents, err := input.Read("in.yaml", strings.NewReader(c.text)); err == nil || err.Error() != "in.yaml: "+c.want || documents != nil {
			t.Errorf("%s:\n got %v\nwant in.yaml: %s", name, err, c.want)
		}
	}
}

func TestUTF8KeepsEveryCharacter(t *testing.T) {
	want := strings.Repeat("a: Grüße 🙂 \ufffd\n", 5000)
	for _, mark := range []string{"", "\ufeff"} {
		if got, err := input.Text([]byte(mark + want)); err != nil || string(got) != want {
			t.Errorf("after %q: got %d bytes and %v, want the same %d bytes", mark, len(got), err, len(want))
		}
	}
}

// endless counts the bytes of a comment that never ends.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, strings.Repeat("#", len(p))), nil
}

func TestInputOverTheLimitIsRefusedUnread(t *testing.T) {
	const limit = 32 << 20
	source := &endless{}
	if _, err := input.Read("in.yaml", source); err == nil || err.Error() != "in.yaml: it is over the limit of 32 MiB" || source.read != limit+1 {
		t.Errorf("got %v after %d bytes", err, source.read)
	}
	const start, end = `{"apiVersion":"v1","kind":"A","a":"`, `"}`
	full := io.MultiReader(strings.NewReader(start), io.LimitReader(source, int64(limit-len(start+end))), strings.NewReader(end))
	if documents, err := input.Read("in.json", full); err != nil || len(documents) != 1 {
		t.Errorf("at the limit: got %d documents and %v", len(documents), err)
	}
}

func TestFileWithTooManyValuesIsRefused(t *testing.T) {
	const limit = 1_000_000
	for name, c := range map[string]struct{ start, item, end string }{
		"JSON items":     {"[", "0,", "0]"},
		"JSON documents": {"", "{} ", ""},
		"flow items":     {"a: [", "0,", "0]"},
		"flow keys":      {"a: {", "k,", "k}"},
		"block items":    {"a:\n", "- 0\n", ""},
		"empty items":    {"a:\n", "-\n", ""},
		"odd line ends":  {"a:\n", "-\u0085", ""},
		"fields":         {"", "k: 0\n", ""},
		"explicit keys":  {"", "?\n", ""},
		"documents":      {"", "---\n", ""},
	} {
		_, err := input.Read("in", strings.NewReader(c.start+strings.Repeat(c.item, limit+1)+c.end))
		if err == nil || !strings.Contains(err.Error(), "over the limit of 1000000 values") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := input.Read("in", strings.NewReader(`{"apiVersion":"v1","kind":"A","a":[`+strings.Repeat("0,", limit-5)+"0]}")); err != nil {
		t.Errorf("at the limit: got %v", err)
	}
}

func TestRunawayAliasesAndNestingAreRefused(t *testing.T) {
	const aliases, nesting = "its aliases expand to more than 32 MiB", "it is nested more than 200 deep"
	laughs := "a0: &a0 ha\n"
	for i := range 20 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	long := "a: &a " + strings.Repeat("x", 1<<17) + "\n"
	for name, c := range map[string]struct{ text, want string }{
		"aliases of aliases":       {laughs, aliases},
		"many copies of a text":    {long + "b: [" + strings.Repeat("*a,", 300) + "]", aliases},
		"copies in many documents": {long + strings.Repeat("---\nb: *a\n", 300), aliases},
		"an alias inside itself":   {"a: &a [*a, *a]", nesting},
		"a merge of itself":        {"a: &a {<<: *a}", nesting},
		"JSON arrays":              {strings.Repeat("[", 4<<20), nesting},
		"JSON objects":             {strings.Repeat(`{"a":`, 1<<20), nesting},
		"YAML flow":                {"a: " + strings.Repeat("[", 1<<19), nesting},
		"YAML blocks":              {strings.Repeat("- ", 1<<19), nesting},
		"just too deep":            {"a: " + strings.Repeat("[", 201) + strings.Repeat("]", 201), nesting},
	} {
		if _, err := input.Read("in.yaml", strings.NewReader(c.text)); err == nil || !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}
