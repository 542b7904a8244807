package tree

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Canary is an ExtendedDaemonSet's revision that is on trial, or has failed it.
type Canary struct {
	Revision string `json:"revision"`
	// State is Running, Paused or Failed.
	State     string       `json:"state"`
	Reason    string       `json:"reason,omitempty"`
	Nodes     []string     `json:"nodes,omitempty"`
	Desired   int32        `json:"desired"`
	Ready     int32        `json:"ready"`
	PromoteAt *metav1.Time `json:"promoteAt,omitempty"`
	FailAt    *metav1.Time `json:"failAt,omitempty"`
}

// The states of a canary.
const (
	CanaryRunning = "Running"
	CanaryPaused  = "Paused"
	CanaryFailed  = "Failed"
)

// maxNodes keeps a large canary on one line.
const maxNodes = 5

func (c *Canary) text(now time.Time) string {
	if c == nil {
		return ""
	}
	lines := []string{strings.TrimSuffix(fmt.Sprintf("Canary %s: %s (%s)", c.Revision, c.State, c.Reason), " ()")}
	if c.State != CanaryFailed {
		nodes := strings.Join(c.Nodes[:min(len(c.Nodes), maxNodes)], ", ")
		if more := len(c.Nodes) - maxNodes; more > 0 {
			nodes += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("  Ready:      %d of %d, on %s", c.Ready, c.Desired, nodes), ", on "), "  Promotion:  "+c.promotion(now))
	}
	if c.FailAt != nil {
		lines = append(lines, "  Timeout:    "+left(c.FailAt, now))
	}
	text := "\n"
	for _, line := range lines {
		text += Printable(line) + "\n"
	}
	return text
}

func (c *Canary) promotion(now time.Time) string {
	switch {
	case c.State == CanaryPaused:
		return "not while it is paused"
	case c.PromoteAt != nil:
		return left(c.PromoteAt, now)
	case c.Ready < c.Desired:
		return "not before all are ready"
	}
	return "by hand"
}

func left(due *metav1.Time, now time.Time) string {
	return duration.HumanDuration(max(due.Sub(now), 0)) + " left"
}
