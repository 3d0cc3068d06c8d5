//go:build !race

package push_test

// modelSeeds is for each of the six kinds of node.
const modelSeeds = 350
