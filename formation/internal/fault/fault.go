// Package fault has the errors that the engine's parts pass to each other.
package fault

import (
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"time"
)

// ErrWrongType is formation.ErrWrongResourceType.
var ErrWrongType = errors.New("wrong resource type")

// Within puts a place, such as a field's name, before each of the errors in err. Nil stays nil.
func Within(place string, err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var errs []error
		for _, err := range joined.Unwrap() {
			errs = append(errs, Within(place, err))
		}
		return errors.Join(errs...)
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}

// Panic is a panic in an author's code.
type Panic struct {
	Value string
	Stack []byte
}

func (e Panic) Error() string { return "panic: " + e.Value }

// arguments are the raw words that a stack shows for each call. A PIN that was parsed is among them.
var arguments = regexp.MustCompile(`(?m)\([^()\n]+\)$`)

// Timeout is an author's code that has not returned in time.
type Timeout struct{ After time.Duration }

func (e Timeout) Error() string {
	return fmt.Sprintf("it did not return in time (the limit is %s), so it was cancelled and will be tried again", e.After)
}

// Try calls an author's code, and returns a panic as an error. It then stops one owner,
// and not the operator.
func Try[T any](call func() (T, error)) (result T, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = Panic{Value: fmt.Sprint(value), Stack: arguments.ReplaceAll(debug.Stack(), []byte("(...)"))}
		}
	}()
	return call()
}

// Guard is [Try] for a call without a result.
func Guard(call func() error) error {
	_, err := Try(func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// If returns an error if something is wrong, and otherwise nil. It is for a list of checks in errors.Join.
func If(wrong bool, format string, args ...any) error {
	if !wrong {
		return nil
	}
	return fmt.Errorf(format, args...)
}

type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

// Read marks err as a failure to read the cluster. An author's code that returns it is not to blame.
func Read(err error) error { return readError{err} }

// IsRead reports whether err comes from [Read].
func IsRead(err error) bool { return errors.As(err, &readError{}) }
