package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// profile saves profiles every few seconds until it is stopped: of the controller's CPU and heap, and
// of the API server's CPU. Pprof adds the CPU profiles up.
func (c *cluster) profile(prefix string) (stop func() error) {
	var (
		group   errgroup.Group
		stopped atomic.Bool
	)
	save := func(suffix string, fetch func(path string) ([]byte, error), query string) error {
		data, err := fetch("/debug/pprof/" + query)
		return errors.Join(err, os.WriteFile(fmt.Sprint(prefix, "-", time.Now().Unix(), suffix), data, 0o600))
	}
	repeat := func(f func() error) {
		group.Go(func() (err error) {
			for err == nil && !stopped.Load() {
				err = f()
			}
			return err
		})
	}
	repeat(func() error {
		return errors.Join(save(".pprof", c.fleet.fetch, "profile?seconds=4"), save(".heap", c.fleet.fetch, "heap"))
	})
	repeat(func() error {
		return save(".server", func(path string) ([]byte, error) { return c.RESTClient().Get().RequestURI(path).DoRaw(c.ctx) }, "profile?seconds=4")
	})
	return func() error {
		stopped.Store(true)
		return errors.Join(group.Wait(), save("-last.heap", c.fleet.fetch, "heap?gc=1"))
	}
}

// fetch asks the first process's profiler.
func (f *fleet) fetch(path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(f.ctx, http.MethodGet, "http://"+f.profiler+path, nil)
	if err != nil {
		return nil, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(reply.Body)
	return data, errors.Join(err, reply.Body.Close())
}
