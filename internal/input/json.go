package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// syntaxError says that a text is not JSON, as opposed to being JSON that we refuse.
type syntaxError struct{ error }

// jsonReader goes by tokens, as Unmarshal would let a repeated field pass.
type jsonReader struct {
	*json.Decoder
	text            []byte
	counted, atLine int
	values          int
}

func decodeJSON(text []byte) ([]value, error) {
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, atLine: 1}
	r.UseNumber()
	var values []value
	for {
		token, err := r.Token()
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		line := r.line()
		r.values++
		content, err := r.value(token, err, 0)
		if err != nil {
			return nil, inDocument(len(values)+1, err)
		}
		values = append(values, value{content, line})
	}
}

func (r *jsonReader) line() int {
	offset := int(r.InputOffset())
	r.atLine += bytes.Count(r.text[r.counted:offset], []byte("\n"))
	r.counted = offset
	return r.atLine
}

func (r *jsonReader) next(depth int) (any, error) {
	token, err := r.Token()
	return r.value(token, err, depth)
}

func (r *jsonReader) value(token json.Token, err error, depth int) (any, error) {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	switch {
	case err != nil:
		return nil, syntaxError{fmt.Errorf("line %d: %w", r.line(), err)}
	case r.values > maxValues:
		return nil, tooMany(r.line())
	case depth > maxDepth:
		return nil, tooDeep(r.line())
	case token == json.Delim('{'):
		return r.fields(depth + 1)
	case token == json.Delim('['):
		return r.items(depth + 1)
	}
	number, ok := token.(json.Number)
	if !ok {
		return token, nil
	}
	if whole, err := number.Int64(); err == nil {
		return whole, nil
	}
	fraction, err := number.Float64()
	if err != nil {
		return nil, fmt.Errorf("line %d: the number is out of range", r.line())
	}
	return normalNumber(fraction), nil
}

func (r *jsonReader) fields(depth int) (any, error) {
	fields := map[string]any{}
	for r.More() {
		r.values++
		token, err := r.next(depth)
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, ok := fields[key]; ok {
			return nil, repeated(r.line(), key)
		}
		if fields[key], err = r.next(depth); err != nil {
			return nil, err
		}
	}
	_, err := r.next(0)
	return fields, err
}

func (r *jsonReader) items(depth int) (any, error) {
	items := []any{}
	for r.More() {
		r.values++
		item, err := r.next(depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := r.next(0)
	return items, err
}

// normalNumber makes 2.0 the integer that it is by the time it reaches the API server.
func normalNumber(f float64) any {
	if whole := int64(f); float64(whole) == f {
		return whole
	}
	return f
}
