package workload

import (
	"fmt"
	"strings"
)

// Tally adds one to a count in a status if holds is true.
func Tally(count *int32, holds bool) {
	if holds {
		*count++
	}
}

// Abridge joins at most the given number of items, and then says how many it has left out.
func Abridge(items []string, most int, separator string) string {
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:most], separator), separator, len(items)-most)
}
