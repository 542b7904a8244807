package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Kubernetes computes with all the digits of a quantity, so parsing 1e-999999999, or comparing
// 1e999999999, takes hours and cannot be cancelled. A CRD's pattern lets both through.
//
// Such text is harmless in a field of another type. To learn whether it reaches a quantity, we first
// decode a copy in which it is masked by text that the quantity parser refuses at once. So the decoder
// itself judges by the Go type, also behind an UnmarshalJSON method.
const (
	// maxDigits bounds both the length of a quantity's number and its exponent.
	maxDigits = 1000
	// mask is a JSON number and valid base64. Its exponent overflows, so it is no quantity.
	mask = "1e9999999999999999999999"
)

// ErrHugeQuantity is the error for a quantity that would take too long to parse or to compute with.
var ErrHugeQuantity = errors.New("must be a quantity with at most 1000 digits, and an exponent from -1000 to 1000")

// ParseQuantity is resource.ParseQuantity in bounded time.
func ParseQuantity(text string) (resource.Quantity, error) {
	if isHuge([]byte(text)) {
		return resource.Quantity{}, ErrHugeQuantity
	}
	return resource.ParseQuantity(text)
}

// Unmarshal decodes JSON as Kubernetes does, and refuses a huge quantity.
func Unmarshal(data []byte, into any) error {
	if _, err := Defuse(data, into); err != nil {
		return err
	}
	return kjson.Unmarshal(data, into)
}

// FromUnstructured is the unstructured converter's method of that name, and refuses a huge quantity.
func FromUnstructured(content map[string]any, into any) error {
	if err := checkQuantities(content, into); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, into)
}

// Defuse returns JSON that takes bounded time to decode into the type that like points to. Usually
// that is data itself. Otherwise it is a copy that fails to decode, and the error says why.
func Defuse(data []byte, like any) ([]byte, error) {
	masked, target := maskJSON(data), reflect.TypeOf(like)
	if masked == nil || target == nil || target.Kind() != reflect.Pointer {
		return data, nil
	}
	switch err := kjson.Unmarshal(masked, reflect.New(target.Elem()).Interface()); {
	case err == nil:
		return data, nil
	case errors.Is(err, resource.ErrSuffix):
		return masked, ErrHugeQuantity
	default: // the decoder may have stopped short of a quantity
		return masked, err
	}
}

// Masked returns a copy of o in which no text can be parsed as a huge quantity.
func (o Object) Masked() (Object, error) {
	data, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	if masked := maskJSON(data); masked != nil {
		data = masked
	}
	var tree map[string]any
	return tree, kjson.Unmarshal(data, &tree)
}

// checkQuantities is Defuse for decoded JSON. Its error names the field.
func checkQuantities(content map[string]any, like any) error {
	if !hasHugeText(content) {
		return nil
	}
	try := func(part any) error {
		data, err := json.Marshal(part)
		if err == nil {
			_, err = Defuse(data, like)
		}
		return err
	}
	if err := try(content); err != nil {
		path, cause := blame(content, err, try)
		return fmt.Errorf("%s: %w", strings.TrimPrefix(path, "."), cause)
	}
	return nil
}

func hasHugeText(value any) bool {
	switch v := value.(type) {
	case string:
		return isHuge([]byte(strings.TrimSpace(v)))
	case map[string]any:
		for _, field := range v {
			if hasHugeText(field) {
				return true
			}
		}
	case []any:
		for _, item := range v {
			if hasHugeText(item) {
				return true
			}
		}
	}
	return false
}

// maskJSON returns a copy of data with each huge word masked, or nil if it has none.
func maskJSON(data []byte) (masked []byte) {
	copied := 0
	for end := 0; end < len(data); end++ {
		start := end
		for end < len(data) && inWord(data[end]) {
			end++
		}
		if end-start >= len("e1001") && isHuge(data[start:end]) {
			masked = append(append(masked, data[copied:start]...), mask...)
			copied = end
		}
	}
	if masked == nil {
		return nil
	}
	return append(masked, data[copied:]...)
}

// inWord is true of the characters of quantities and of base64, so that the mask never replaces a
// part of either. It is true of the backslash, so that the mask never breaks an escape.
func inWord(c byte) bool {
	switch {
	case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		return true
	}
	return c == '.' || c == '+' || c == '-' || c == '/' || c == '=' || c == '\\'
}

func isHuge(word []byte) bool {
	suffix := word
	for len(suffix) > 0 && inNumber(suffix[0]) {
		suffix = suffix[1:]
	}
	if len(word)-len(suffix) > maxDigits {
		return bytes.IndexByte(suffix, '\\') < 0
	}
	if len(suffix) < len("e1001") || !startsExponent(suffix) {
		return false
	}
	exponent, err := strconv.ParseInt(string(suffix[1:]), 10, 64) // what this refuses, the quantity parser refuses too
	outOfRange := exponent < -maxDigits || exponent > maxDigits
	return err == nil && outOfRange
}

// startsExponent spares the parser most UIDs and digests, for each of which it would allocate an error.
func startsExponent(suffix []byte) bool {
	isE := suffix[0] == 'e' || suffix[0] == 'E'
	return isE && !slices.ContainsFunc(suffix[2:], func(c byte) bool { return c < '0' || c > '9' })
}

func inNumber(c byte) bool {
	isDigit := '0' <= c && c <= '9'
	return isDigit || c == '.' || c == '+' || c == '-'
}
