// Package swap replaces Kong Ingress Controller with kongrant and goes back, on one real Kong under traffic.
// `make swap PEER=path/to/kic` runs it, in a network namespace of its own.
package swap
