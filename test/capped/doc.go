// Package capped runs the built command on oversized and deeply nested input, with little memory.
package capped
