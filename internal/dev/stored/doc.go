// Package stored has what each format of ours leaves in a cluster and in users' golden files,
// and tests that today's code takes all of it over. See docs/reference/compatibility.md.
package stored
