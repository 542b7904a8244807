package input

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns a file's content as UTF-8 with no byte-order mark, and with LF line ends.
// The file must be UTF-8, or UTF-16 with a byte-order mark. An error names the line.
func Text(data []byte) ([]byte, error) {
	// The validator follows BOMOverride: as its fallback, it would be skipped after a UTF-8 mark.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		return nil, errorAfter(before, "it has a NUL byte, so it may be UTF-32, or UTF-16 with no byte-order mark: save it as UTF-8")
	}
	if err != nil {
		return nil, errorAfter(text, "it is neither UTF-8 nor UTF-16: save it as UTF-8")
	}
	// The UTF-16 decoder has no strict mode, and writes U+FFFD for what it cannot read.
	if before, _, found := bytes.Cut(text, []byte("\ufffd")); found && !utf8.Valid(data) {
		return nil, errorAfter(before, "it is UTF-16 with a broken character (U+FFFD): correct it, and save the file as UTF-8")
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n")), nil // the marks of files that were joined with cat
}

// errorAfter returns an error for the line in which the text ends.
func errorAfter(text []byte, cause string) error {
	return fmt.Errorf("line %d: %s", bytes.Count(text, []byte("\n"))+1, cause)
}
