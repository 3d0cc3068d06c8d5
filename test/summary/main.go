// Command summary runs go test with its arguments, and ends the output with a line about the skipped tests.
//
// It reads the events of go test -json, which Go replays for cached packages too.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

func main() {
	cmd := exec.Command("go", append([]string{"test", "-json"}, os.Args[1:]...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		log.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	if err := summarize(events, os.Stdout, slices.Contains(os.Args, "-v")); err != nil {
		log.Fatal(err)
	}
	if cmd.Wait() != nil {
		os.Exit(1)
	}
}

type event struct{ Action, Package, Test, Output string }

// missingProgram finds the reason of a test that was skipped for want of a program.
var missingProgram = regexp.MustCompile(`\S+ is not installed.*`)

// summarize prints what go test would print without -json, and then the line about skipped tests.
func summarize(events io.Reader, out io.Writer, verbose bool) error {
	held := map[string][]event{} // By package: the output of the tests that have not passed or been skipped.
	skipped := map[string]int{}  // By the missing program's message, or "" for any other reason.
	for decoder := json.NewDecoder(events); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			_, err = fmt.Fprintln(out, describe(skipped))
			return err
		} else if err != nil {
			return err
		}
		if verbose || e.Action == "build-output" {
			fmt.Fprint(out, e.Output)
		}
		switch {
		case e.Action == "output" && e.Output != "PASS\n" && !strings.HasPrefix(e.Output, "=== "):
			held[e.Package] = append(held[e.Package], e)
		case e.Action != "pass" && e.Action != "skip" && e.Action != "fail":
		case e.Test == "" && !verbose:
			fmt.Fprint(out, outputOf(held[e.Package], func(event) bool { return true }))
		case e.Test != "" && e.Action != "fail":
			ofTest := func(other event) bool { return other.Test == e.Test }
			if e.Action == "skip" {
				skipped[missingProgram.FindString(outputOf(held[e.Package], ofTest))]++
			}
			held[e.Package] = slices.DeleteFunc(held[e.Package], ofTest)
		}
	}
}

func outputOf(events []event, wanted func(event) bool) string {
	var text strings.Builder
	for _, e := range events {
		if wanted(e) {
			text.WriteString(e.Output)
		}
	}
	return text.String()
}

func describe(skipped map[string]int) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		if reason != "" {
			parts = append(parts, fmt.Sprintf("%d because %s", skipped[reason], reason))
		}
	}
	if count := skipped[""]; count > 0 {
		parts = append(parts, fmt.Sprintf("%d that do not apply or have a target of their own (make help)", count))
	}
	if parts == nil {
		return "No test was skipped."
	}
	return "Skipped tests: " + strings.Join(parts, "; ") + "."
}
