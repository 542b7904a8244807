package tree

import (
	"strings"
	"time"
)

const stateHeading = "STATE"

// A List is several owners of one kind.
type List struct {
	Items []Tree `json:"items"`
}

// JSON is as [Tree.JSON].
func (l List) JSON() (string, error) { return safeJSON(l) }

// Text gives each owner a line, with ages as of now.
func (l List) Text(now time.Time, color, withNamespaces bool) string {
	rows := []row{{"NAME", stateHeading, "FOR", "WHY"}}
	for _, t := range l.Items {
		r := row{t.Name, string(t.State), age(now, t.Since), strings.TrimPrefix(t.Reason+": "+t.Message, ": ")}
		if withNamespaces && t.Namespace != "" {
			r.label = t.Namespace + "/" + t.Name
		}
		if t.State == Ready {
			r.why = ""
		}
		rows = append(rows, r)
	}
	return table(rows, color)
}
