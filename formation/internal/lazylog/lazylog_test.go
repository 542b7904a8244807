package lazylog_test

import (
	"errors"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"

	"github.com/formation-sdk/formation/formation/internal/lazylog"
)

func TestLinesAreThoseOfTheLoggerItself(t *testing.T) {
	lines := func(wrap func(logr.Logger) logr.Logger) (all []string) {
		base := funcr.NewJSON(func(line string) { all = append(all, line) }, funcr.Options{LogCaller: funcr.All, Verbosity: 2})
		pass := wrap(base.V(1).WithValues("controller", "shop")).WithValues("name", "web")
		first, second := pass.WithValues("child", 1), pass.WithName("prune").WithValues("child", 2)
		first.V(1).Info("Created", "kind", "Pod")
		first.V(2).Info("Too fine to be shown")
		second.Error(errors.New("refused"), "Stalled")
		return all
	}
	want := lines(func(logger logr.Logger) logr.Logger { return logger })
	if len(want) != 2 {
		t.Fatalf("the logger itself wrote %q, want two lines", want)
	}
	if diff := cmp.Diff(want, lines(lazylog.New)); diff != "" {
		t.Error(diff)
	}
}

type counted struct{ encodings *int }

func (c counted) MarshalLog() any {
	*c.encodings++
	return "value"
}

func TestValueIsEncodedOnlyForALine(t *testing.T) {
	var encodings int
	logger := lazylog.New(funcr.NewJSON(func(string) {}, funcr.Options{})).WithValues("key", counted{&encodings})
	if logger.V(1).Info("Too fine to be shown"); encodings != 0 {
		t.Errorf("encoded %d times with no line logged", encodings)
	}
	if logger.Info("Shown"); encodings != 1 {
		t.Errorf("encoded %d times for one line", encodings)
	}
}

func TestDiscardingLoggerStaysOne(t *testing.T) {
	if lazylog.New(logr.Discard()).WithValues("key", 1).Enabled() {
		t.Error("it is enabled")
	}
}
