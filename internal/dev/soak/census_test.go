package soak

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"weak"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

// A census has a weak pointer to all that a replica's engines have remembered about an owner.
// Their maps, timers and queues all point to that, so only the garbage collector can tell
// that none of them has kept it.
type census struct {
	mu       sync.Mutex
	memories map[weak.Pointer[byte]]resident
}

type resident struct {
	uid  types.UID
	name string
}

// counted returns the Definition with its owners counted.
func counted[T client.Object](c *census, d formation.Definition[T]) formation.Controller {
	build := d.Build
	d.Build = func(ctx context.Context, owner T, view formation.View) (*formation.Formation, error) {
		// If the engine renames a field, this panics, and the replica's log fails the test.
		memory := reflect.ValueOf(view).FieldByName("pass").Elem().FieldByName("memory").UnsafePointer()
		c.add(weak.Make((*byte)(memory)), resident{owner.GetUID(), d.Name + " " + owner.GetName()})
		return build(ctx, owner, view)
	}
	return d
}

func (c *census) add(memory weak.Pointer[byte], r resident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.memories == nil {
		c.memories = map[weak.Pointer[byte]]resident{}
	}
	c.memories[memory] = r
}

func (c *census) remembered() (residents []resident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for memory, r := range c.memories {
		if memory.Value() != nil {
			residents = append(residents, r)
		}
	}
	return residents
}

// forgotten reports the owners that are gone, and that a living replica still remembers.
func (w *world) forgotten() error {
	runtime.GC()
	var errs []error
	for _, replica := range w.allReplicas() {
		for _, r := range replica.census.remembered() {
			if !w.referee.exists(r.uid) {
				errs = append(errs, fmt.Errorf("%s (%s) is gone, and still remembered", r.name, r.uid))
			}
		}
	}
	return errors.Join(errs...)
}

// ownersCode is all of the product but its main function and its watches, which serve no one owner.
var ownersCode = regexp.MustCompile(`(?m)^(created by )?github\.com/formation-sdk/formation/(formation\.|formation/internal/(child|edit|member|ownerstatus|pace|view|wake|watch|write)\.|formation/rollout|controllers/|builders|resources|examples/)`)

// idleCollector is an engine's one collector, while it waits on an empty queue.
var idleCollector = regexp.MustCompile(`workqueue\.\S+\.Get\(.*\n.*\n.*watch\.\(\*Collector\)\.work\(`)

// idle reports a goroutine that runs such code, or was started by it.
func idle() error {
	stacks := make([]byte, 16<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		// Inlining can put the engine's name on the start of a watch, but leaves its file.
		_, origin, _ := strings.Cut(stack, "\ncreated by ")
		if ownersCode.MatchString(stack) && !strings.Contains(origin, "/internal/cache/") && !idleCollector.MatchString(stack) {
			return errors.New(stack)
		}
	}
	return nil
}
