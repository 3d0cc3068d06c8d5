package render

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/kong/go-database-reconciler/pkg/file"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// Deck returns the state as decK content, for a gateway with a database.
func Deck(state *kongstate.KongState) (*file.Content, error) {
	// The two formats differ only in what is set below.
	content := &file.Content{}
	if err := json.Unmarshal(DBLess(state), content); err != nil {
		return nil, fmt.Errorf("converting to decK content: %w", err)
	}
	names := lo.GroupBy(state.SNIs, func(s *kongstate.SNI) *kongstate.Certificate { return s.Certificate })
	for i, certificate := range state.Certificates {
		content.Certificates[i].SNIs = convert(names[certificate], func(s *kongstate.SNI) kong.SNI { return kong.SNI{Name: new(s.Name), Tags: s.Tags} })
	}
	for i, c := range state.Consumers {
		entity := &content.Consumers[i]
		entity.Groups = convert(c.Groups, func(g *kongstate.ConsumerGroup) *kong.ConsumerGroup { return &kong.ConsumerGroup{Name: new(*g.Name)} })
		// A database keeps ids by itself, and decK finds these credentials by their keys.
		for _, credential := range entity.KeyAuths {
			credential.ID = nil
		}
		for _, credential := range entity.JWTAuths {
			credential.ID = nil
		}
	}
	return content, nil
}

// DeckYAML returns the state as a file for the deck command.
func DeckYAML(state *kongstate.KongState) ([]byte, error) {
	content, err := Deck(state)
	if err != nil {
		return nil, err
	}
	document, err := json.Marshal(content)
	if err != nil {
		return nil, fmt.Errorf("writing decK content: %w", err)
	}
	text, err := toYAML(document)
	if err != nil {
		return nil, err
	}
	// deck runs its files as templates, which could read its environment into a tenant's plugin.
	return bytes.ReplaceAll(text, []byte("${{"), []byte(`${{ "${{" }}`)), nil
}
