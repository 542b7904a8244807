package workload

import (
	"fmt"
	"strings"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// Waiting returns a health that can end without anyone's help.
func Waiting(reason, format string, args ...any) formation.Health {
	return formation.Health{State: status.Waiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Failed returns a health that needs a person.
func Failed(reason, format string, args ...any) formation.Health {
	return formation.Health{State: status.Failed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Tally adds one to a count in a status, if what it counts holds.
func Tally(count *int32, holds bool) {
	if holds {
		*count++
	}
}

// Abridge joins the first items, and says how many more there are.
func Abridge(items []string, most int, separator string) string {
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:most], separator), separator, len(items)-most)
}
