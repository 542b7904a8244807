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

// profile saves one CPU profile after another until it is stopped, and then one of the heap. Pprof adds the CPU profiles up.
func (f *fleet) profile(prefix string) (stop func() error) {
	var (
		group   errgroup.Group
		stopped atomic.Bool
	)
	group.Go(func() (err error) {
		for err == nil && !stopped.Load() {
			err = f.saveProfile("profile?seconds=4", fmt.Sprint(prefix, "-", time.Now().Unix(), ".pprof"))
		}
		return err
	})
	return func() error {
		stopped.Store(true)
		return errors.Join(group.Wait(), f.saveProfile("heap?gc=1", prefix+".heap"))
	}
}

func (f *fleet) saveProfile(query, file string) error {
	request, err := http.NewRequestWithContext(f.ctx, http.MethodGet, "http://"+f.profiler+"/debug/pprof/"+query, nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(reply.Body)
	return errors.Join(err, reply.Body.Close(), os.WriteFile(file, data, 0o600))
}
