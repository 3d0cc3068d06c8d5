package bench

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
)

type figure struct {
	name, unit string
	value      float64
}

// figures holds one controller's measurements. Less is better in each.
type figures []figure

func (f *figures) add(name, unit string, value float64) { *f = append(*f, figure{name, unit, value}) }

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// cell returns the figure with a name as text, and its value. It returns "" if there is none.
func (f figures) cell(name string) (string, float64) {
	found, exists := lo.Find(f, func(each figure) bool { return each.name == name })
	if !exists {
		return "", 0
	}
	return fmt.Sprintf("%.5g %s", found.value, found.unit), found.value
}

// printTable has a row for each of kongrant's figures. The others may be nil.
func printTable(title string, own, peer, floor figures) {
	const row = "%-48s %16s %16s %16s %16s %16s\n"
	ratio := func(a, b float64) string { return lo.Ternary(a > 0 && b > 0, fmt.Sprintf("%.2f", a/b), "") }
	fmt.Printf("\n"+row, title, "kongrant", "peer", "peer / kongrant", "floor", "kongrant / floor")
	for _, f := range own {
		text, _ := figures{f}.cell(f.name)
		peerText, peerValue := peer.cell(f.name)
		floorText, floorValue := floor.cell(f.name)
		fmt.Printf(row, f.name, text, peerText, ratio(peerValue, f.value), floorText, ratio(f.value, floorValue))
	}
}
