// Package explain holds the test that compares the explain command with requests through a real Kong.
package explain
