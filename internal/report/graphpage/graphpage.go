// Package graphpage writes a graph as one HTML page that needs no other file and no network.
package graphpage

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"

	"github.com/kongrant/kongrant/internal/analysis/graph"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Write writes the page. Names reach it only as JSON, and its script only ever shows them as text.
func Write(w io.Writer, g graph.Graph) error {
	page, err := template.New("page").Parse(markup)
	if err != nil {
		return err
	}
	scriptHash := sha256.Sum256([]byte(script))
	return page.Execute(w, struct {
		Graph      graph.Graph
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{g, template.CSS(style), template.JS(script), base64.StdEncoding.EncodeToString(scriptHash[:])}) //nolint:gosec // Both are our own files.
}
