// Package soak runs all the controllers and the webapp example on one cluster, under random
// edits and faults. It has only tests: start at soak_test.go.
package soak
