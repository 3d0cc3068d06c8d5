// Package relations decides which Kong plugin instances one plugin's attachments amount to.
package relations

// Combine is a plugin owner's choice of how traffic and callers combine.
type Combine string

const (
	// Auto pairs traffic with callers where both exist. The first caller therefore narrows the
	// plugin, and the loss of the last one widens it.
	Auto Combine = "auto"
	// Never gives one instance per attachment.
	Never Combine = "never"
	// Always gives only pairs.
	Always Combine = "always"
)

// ForeignRelations holds what one plugin is attached to. T's zero value stands for no entity.
type ForeignRelations[T comparable] struct {
	// Traffic holds services and routes.
	Traffic []T
	// Callers holds consumers and consumer groups.
	Callers []T
}

// Combination is the scope of one plugin instance. At most one side is zero.
type Combination[T comparable] struct {
	Traffic, Caller T
}

// Paired reports whether GetCombinations yields the product of traffic and callers.
func (r ForeignRelations[T]) Paired(mode Combine) bool {
	return mode == Always || mode != Never && len(r.Traffic) > 0 && len(r.Callers) > 0
}

// GetCombinations returns one scope per plugin instance, in the order of the attachments.
func (r ForeignRelations[T]) GetCombinations(mode Combine) []Combination[T] {
	if r.Paired(mode) {
		pairs := make([]Combination[T], 0, len(r.Traffic)*len(r.Callers))
		for _, traffic := range r.Traffic {
			for _, caller := range r.Callers {
				pairs = append(pairs, Combination[T]{Traffic: traffic, Caller: caller})
			}
		}
		return pairs
	}
	singles := make([]Combination[T], 0, len(r.Traffic)+len(r.Callers))
	for _, traffic := range r.Traffic {
		singles = append(singles, Combination[T]{Traffic: traffic})
	}
	for _, caller := range r.Callers {
		singles = append(singles, Combination[T]{Caller: caller})
	}
	return singles
}
