package formation

import (
	"context"
	"errors"
	"io"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/explain"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/task"
)

// Task returns an action in a group, such as a call to a database's own API. The engine calls run
// until it reports Ready, and later groups wait for that. The name and the key together identify
// the task: put into the key whatever should make it run again, such as a version, and no secret.
//
//   - [Waiting] is progress. The owner's status shows it, and run is called again within ten seconds.
//   - An error is retried with back-off, while the owner is Reconciling. So is a [Failed], while it is Stalled.
//   - A [Terminal] error stalls the owner, until its spec changes or the operator restarts.
//
// Run is called beside the passes, so it holds no worker, and must not use Build's [View]. It runs
// at least once: after a crash it may be called again, so it must be idempotent. Its context ends
// after five minutes, and when the task leaves the formation or the owner is paused or gone.
//
// The owner's annotations record that it has finished, for as long as Build returns the task or reads its
// result. A task that returns after that runs again. A plan shows a task, and never runs it.
func Task(name, key string, run func(ctx context.Context, t TaskContext) (Health, error)) *TaskResource {
	t := &TaskResource{spec: task.Spec{Name: name, Key: key}}
	if run != nil {
		t.spec.Run = func(ctx context.Context, c *call.Context) (health.Health, error) {
			h, err := run(ctx, TaskContext{c})
			return health.Health(h), err
		}
	}
	return t
}

// TaskResource is a [Task] as a member of a group. It is no object, and needs no kind in Owns.
type TaskResource struct {
	ConvergedGroup
	noObject
	spec task.Spec
}

// WithTimeout sets how long one call of the task's function may take.
func (t *TaskResource) WithTimeout(timeout time.Duration) *TaskResource {
	t.spec.Timeout = timeout
	return t
}

// Type returns "task".
func (t *TaskResource) Type() string { return "task" }

// Name returns the task's name, without its key.
func (t *TaskResource) Name() string { return t.spec.Name }

func (t *TaskResource) asTask() task.Spec { return t.spec }

// noObject has the rest of a [Resource]'s methods, for one that is not in the cluster.
type noObject struct{}

// Runtime returns nil, as this is no object.
func (noObject) Runtime() client.Object { return nil }

// Create returns an error, as this is no object.
func (noObject) Create() (client.Object, error) { return nil, errors.New("it is no Kubernetes object") }

// Terminal marks an error that no retry can mend, for a task, a member hook or a function of an
// external resource. It returns nil for nil.
func Terminal(err error) error {
	if err == nil {
		return nil
	}
	return call.Terminal{Err: err}
}

// TaskResult reports whether a [Task] has finished, and returns what it gave to [TaskContext.SetResult].
// In Status it also shows a task that has finished in the same pass.
func (v View) TaskResult(name, key string) (result string, finished bool) {
	if v.pass == nil {
		return "", false
	}
	v.reader().Note(object.ID{})
	return v.current().tasks.Result(name, key)
}

// TaskContext is what a task, a member hook or a function of an external resource has of the cluster.
// It is valid until that call returns. Every method of the zero value fails, or does nothing.
type TaskContext struct {
	call *call.Context
}

var _ client.Reader = TaskContext{}

var errZeroTaskContext = errors.New("this TaskContext is not from the engine")

// Owner returns a copy of the owner, as the pass that began the call has seen it.
func (t TaskContext) Owner() client.Object {
	if t.call == nil {
		return nil
	}
	return cache.Copy(t.call.Owner)
}

// Get reads an object from the API server, for which the Definition must declare its kind. It wakes
// nobody. The values of a Secret that is read so are blanked out of the call's errors and progress.
func (t TaskContext) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if t.call == nil {
		return errZeroTaskContext
	}
	return t.call.Get(ctx, key, obj, opts...)
}

// List is [TaskContext.Get] for a list.
func (t TaskContext) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if t.call == nil {
		return errZeroTaskContext
	}
	return t.call.List(ctx, list, opts...)
}

// SetResult leaves up to 4 KiB of text for [View.TaskResult], if the call is a task's and reports Ready.
// Whoever may read the owner sees it, so a Secret's value in it is blanked out.
func (t TaskContext) SetResult(result string) {
	if t.call != nil {
		t.call.SetResult(result)
	}
}

// A Command is a program to run in a pod.
type Command struct {
	// Namespace is the owner's if it is empty.
	Namespace, Pod string
	// Container may be empty if the pod has only one.
	Container string
	// Args are the program and its arguments. No shell reads them. The API server's audit log has them,
	// so pass a password in Stdin.
	Args  []string
	Stdin io.Reader
}

// Exec runs a command, for which the Definition needs [Definition.Exec]. It returns up to 1 MiB of standard
// output. If the program exits with another code than 0, the error has the last lines of its standard error, and
// wraps a k8s.io/client-go/util/exec.ExitError. The end of ctx ends the wait, and may leave the program running.
func (t TaskContext) Exec(ctx context.Context, command Command) (stdout string, err error) {
	if t.call == nil {
		return "", errZeroTaskContext
	}
	pod := client.ObjectKey{Namespace: command.Namespace, Name: command.Pod}
	if pod.Namespace == "" {
		pod.Namespace = t.call.Owner.GetNamespace()
	}
	switch {
	case t.call.Exec == nil:
		return "", Terminal(errors.New("it runs a command in a pod: set Exec in the Definition"))
	case pod.Namespace == "" || pod.Name == "" || len(command.Args) == 0:
		return "", Terminal(errors.New("a Command needs a Pod, Args, and under a cluster-scoped owner a Namespace"))
	}
	return t.call.Exec(ctx, pod, command.Container, command.Args, command.Stdin)
}

// A Call is one call of a task, a member hook or a function of an external resource.
type Call struct {
	// Operation is "Run" for a task, and otherwise the name of the function, such as "BeforeScaleUp" or "Observe".
	Operation string
	// Kind is "Task", "StatefulSet", or the name of an [External].
	Kind string
	// Name is the task's "name/key", the member's pod, or the external resource's ID.
	Name string
}

func (opts Options) around() call.Around {
	if opts.AroundCall == nil {
		return nil
	}
	return func(ctx context.Context, name call.Name, run func(context.Context) (health.Health, error)) (health.Health, error) {
		h, err := opts.AroundCall(ctx, Call(name), func(ctx context.Context) (Health, error) {
			h, err := run(ctx)
			return Health(h), err
		})
		return health.Health(h), err
	}
}

func (e *engine) runner(owner client.Object, explainer explain.Explainer, wake func()) call.Runner {
	cluster := call.Cluster{Owner: owner, Reader: e.api}
	if e.def.exec {
		cluster.Exec = e.executor.Exec
	}
	return call.Live{Controller: e.running.Load().ctx, Timeout: e.callTimeout, Cluster: cluster, Explain: explainer, Around: e.aroundCall, Wake: wake}
}
