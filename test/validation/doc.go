// Package validation compares what kongrant refuses with what a real Kong refuses, on generated values.
// For more seeds, run make validation SEEDS=100.
package validation
