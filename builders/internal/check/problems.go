// Package check finds what the API server would refuse in a built object, so that
// all of it is reported together and before any write.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Problems collects mistakes, each under the place where it was found. The zero
// value discards them, which serves a builder that only looks at another's object.
type Problems struct {
	found *[]error
	known map[string]bool // the messages of found
	place string
}

// Collect returns the problems that find adds, joined.
func Collect(find func(Problems)) error {
	var found []error
	find(Problems{found: &found, known: map[string]bool{}})
	return errors.Join(found...)
}

// In returns the collector for a place inside p's.
func (p Problems) In(format string, args ...any) Problems {
	if p.found != nil {
		p.place += fmt.Sprintf(format, args...) + ": "
	}
	return p
}

// Addf adds a problem, unless it is there already.
func (p Problems) Addf(format string, args ...any) {
	if p.found == nil {
		return
	}
	err := fmt.Errorf("%s%w", p.place, fmt.Errorf(format, args...))
	if !p.known[err.Error()] {
		p.known[err.Error()] = true
		*p.found = append(*p.found, err)
	}
}

// List words the valid choices for a message.
func List[T ~string](choices []T) string {
	if len(choices) == 0 {
		return "none"
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return strings.Join(words, ", ")
}

// OneOf reports a value that is neither empty nor valid.
func OneOf[T ~string](p Problems, field string, value T, valid ...T) {
	if value != "" {
		Required(p, field, value, valid...)
	}
}

// Required reports a value that is not valid.
func Required[T ~string](p Problems, field string, value T, valid ...T) {
	if !slices.Contains(valid, value) {
		p.Addf("%s %q is not one of: %s", field, value, List(valid))
	}
}

// AtLeast reports a number that is set and too small.
func AtLeast[T int32 | int64](p Problems, field string, value *T, least T) {
	if value != nil && *value < least {
		p.Addf("%s is %d, and must be at least %d", field, *value, least)
	}
}

// valid reports what one of apimachinery's rules has against a value.
func valid(p Problems, field, value string, rule func(string) []string) {
	if value == "" && len(rule(value)) > 0 {
		p.Addf("%s is empty", field)
	} else if faults := rule(value); len(faults) > 0 {
		fault, _, _ := strings.Cut(faults[0], " (e.g. ") // the rest is a regular expression
		p.Addf("%s %q is invalid: %s", field, value, fault)
	}
}
