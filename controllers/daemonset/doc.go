// Package daemonset has the controllers that keep a pod on each node, written as formations.
//
// [Definition] serves native DaemonSets. It can take over from the built-in controller, and
// hand back, without replacing a pod. The two must never run together.
//
// [Extended] serves ExtendedDaemonSets, which try each new template on a few nodes first,
// and [Settings] keeps the status of their ExtendedDaemonsetSettings. These two run beside the
// built-in controllers, on any cluster that has the CRDs of package v1alpha1.
package daemonset

// Both kinds read the nodes and their pods into a fleet, which has a plan for each node
// (fleet.go). They fill in what each node should run, and one strategy then decides the writes
// (strategy.go). nodes.go, pods.go and events.go are shared too. The native kind is in
// native*.go, and every other file belongs to the extended kind.
