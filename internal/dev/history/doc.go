// Package history tests that history does not matter: whatever has happened to a formation, its
// children and its operator, the children end up as a first install would make them.
//
// A history is a random sequence of steps on a real API server. When it has ended, each child
// must equal its twin in a fresh namespace, or the owner must be Stalled on a field that no
// update can mend. A seed repeats the steps but not their timing.
package history
