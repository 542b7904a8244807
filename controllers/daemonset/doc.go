// Package daemonset has the controllers that keep a pod on each node, written as formations.
//
// [Definition] serves native DaemonSets. It can take over from the built-in controller, and
// hand back, without replacing a pod. The two must never run together.
//
// [Extended] serves ExtendedDaemonSets, which try each new template on a few nodes first,
// and [Settings] their ExtendedDaemonsetSettings. These run on any cluster.
package daemonset

// Both kinds survey the nodes into a fleet (fleet.go), say what each place in it should
// run, and leave the rest to one strategy (strategy.go). The native kind is in native*.go.
// Every other file that is not about nodes or pods belongs to the extended kind.
