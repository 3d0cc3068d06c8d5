// Package phrase words counts and shortened lists, for findings and reports alike.
package phrase

import (
	"fmt"
	"strings"
)

// Count gives "1 route" or "2 routes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List joins at most limit of the first names, and counts the rest of total.
func List(names []string, limit, total int) string {
	names = names[:min(len(names), limit)]
	if total > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-len(names))
	}
	return strings.Join(names, ", ")
}
