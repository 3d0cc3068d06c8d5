package bench

import (
	"fmt"
	"slices"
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

func printTable(title string, own, peer figures) {
	const row = "%-40s %18s %18s %16s\n"
	fmt.Printf("\n"+row, title, "kongrant", "peer", "peer / kongrant")
	for i, f := range own {
		other, ratio := "", ""
		if i < len(peer) {
			other, ratio = fmt.Sprintf("%.5g %s", peer[i].value, f.unit), fmt.Sprintf("%.1f", peer[i].value/f.value)
		}
		fmt.Printf(row, f.name, fmt.Sprintf("%.4g %s", f.value, f.unit), other, ratio)
	}
}
