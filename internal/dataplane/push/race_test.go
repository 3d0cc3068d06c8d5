//go:build race

package push_test

// The model runs in one goroutine, so the race detector would only slow it down.
const modelSeeds = 10
