// Package lazylog keeps a logger's values unencoded until a line is logged. Controller-runtime
// adds four to the logger of each pass, zap encodes them at once, and most passes log nothing.
package lazylog

import (
	"slices"

	"github.com/go-logr/logr"
)

// New returns a logger that writes the same lines.
func New(logger logr.Logger) logr.Logger {
	if logger.GetSink() == nil {
		return logger
	}
	// Controller-runtime's global logger knows no call depth, but one that is derived from it does.
	return logger.WithSink(sink{LogSink: logger.GetSink().WithValues()}.WithCallDepth(1))
}

type sink struct {
	logr.LogSink
	values []any
}

func (s sink) Info(level int, msg string, values ...any) {
	s.LogSink.Info(level, msg, slices.Concat(s.values, values)...)
}

func (s sink) Error(err error, msg string, values ...any) {
	s.LogSink.Error(err, msg, slices.Concat(s.values, values)...)
}

func (s sink) WithValues(values ...any) logr.LogSink {
	return sink{s.LogSink, slices.Concat(s.values, values)}
}

func (s sink) WithName(name string) logr.LogSink { return sink{s.LogSink.WithName(name), s.values} }

func (s sink) WithCallDepth(depth int) logr.LogSink {
	if deep, ok := s.LogSink.(logr.CallDepthLogSink); ok {
		s.LogSink = deep.WithCallDepth(depth)
	}
	return s
}
