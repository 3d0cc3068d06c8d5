// Package lazy makes maps, and their entries, on first use.
package lazy

// Get returns the value of a key, which compute gives the first time.
func Get[M ~map[K]V, K comparable, V any](m M, key K, compute func() V) V {
	value, known := m[key]
	if !known {
		value = compute()
		m[key] = value
	}
	return value
}

// Map returns the inner map of a key, which starts empty.
func Map[M ~map[K]I, I ~map[L]V, K, L comparable, V any](m M, key K) I {
	return Get(m, key, func() I { return I{} })
}

// New returns the value of a key, which starts as a pointer to the zero V.
func New[M ~map[K]*V, K comparable, V any](m M, key K) *V {
	return Get(m, key, func() *V { return new(V) })
}

// Set is an assignment to a map that may still be nil.
func Set[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
