package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const (
	retryDelay = time.Second
	// An API server that has just started refuses what it will allow a moment later.
	maxRefusals = 10
)

// A watcher follows one object. An informer would do that too, but would retry a
// refusal for ever, and say nothing of an outage.
type watcher struct {
	objects dynamic.ResourceInterface
	name    string
	uid     types.UID
	changed func(*unstructured.Unstructured) error
	stderr  io.Writer

	worked   bool // a watch has been open, so the user may watch
	lost     bool // the user has been told of an outage
	refusals int  // since a watch was last open
}

// untilDeleted reports each change, and returns nil once the object is gone.
func (w *watcher) untilDeleted(ctx context.Context) error {
	for {
		owner, events, err := w.open(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errGone):
			return nil
		case err != nil:
			if err := w.endure(err); err != nil {
				return err
			}
		default:
			if deleted, err := w.follow(owner, events); deleted || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(retryDelay):
		}
	}
}

var errGone = errors.New("it is gone")

// open returns the object as it is now, and what happens to it from then on. It
// lists, because the object's own version may be too old to watch from.
func (w *watcher) open(ctx context.Context) (*unstructured.Unstructured, watch.Interface, error) {
	opts := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, w.name).String()}
	list, err := w.objects.List(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	if len(list.Items) == 0 || list.Items[0].GetUID() != w.uid {
		return nil, nil, errGone
	}
	opts.ResourceVersion = list.GetResourceVersion()
	events, err := w.objects.Watch(ctx, opts)
	return &list.Items[0], events, err
}

// follow returns when the object is deleted or the watch breaks.
func (w *watcher) follow(owner *unstructured.Unstructured, events watch.Interface) (deleted bool, err error) {
	defer events.Stop()
	if w.lost {
		say(w.stderr, "Watching again.")
	}
	w.worked, w.lost, w.refusals = true, false, 0
	if err := w.changed(owner); err != nil {
		return false, err
	}
	for event := range events.ResultChan() {
		owner, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error { // if the fault lasts, open meets it too
			break
		}
		if event.Type == watch.Deleted {
			return true, nil
		}
		if err := w.changed(owner); err != nil {
			return false, err
		}
	}
	return false, nil
}

// endure returns an error if another try would not help.
func (w *watcher) endure(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		if w.refusals++; !w.worked || w.refusals == maxRefusals {
			return fmt.Errorf("watch %s: %w", w.name, err)
		}
	}
	if !w.lost {
		say(w.stderr, "Lost the watch, and will keep trying: %v", err)
	}
	w.lost = true
	return nil
}
