// Package explain tests explain and diff on random clusters: the one against requests through a real
// Kong, the other against an exhaustive comparison.
package explain
