package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/kong/go-database-reconciler/pkg/file"
	"github.com/kong/go-kong/kong"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// DefaultFilterTag marks our entities in a database. It is Kong Ingress Controller's.
const DefaultFilterTag = "managed-by-ingress-controller"

// Deck returns the state as decK content, for a Kong with a database. decK adds the select tags to
// each entity, and leaves alone the entities that lack them.
func Deck(state *kongstate.KongState, selectTags []string) (*file.Content, error) {
	return newDeckConverter(state, selectTags).content(DBLess(state))
}

// WriteDeck writes the content of Deck as a file for the deck command.
func WriteDeck(w io.Writer, state *kongstate.KongState, selectTags []string) error {
	return writeYAML(w, state, newDeckConverter(state, selectTags).yaml)
}

// deckConverter turns a DB-less configuration, or a fragment of it, into decK content.
type deckConverter struct {
	selectTags []string
	// snis is keyed by the id of the certificate, and groups by that of the consumer.
	snis   map[string][]*kongstate.SNI
	groups map[string][]*kongstate.ConsumerGroup
}

func newDeckConverter(state *kongstate.KongState, selectTags []string) deckConverter {
	d := deckConverter{selectTags, map[string][]*kongstate.SNI{}, map[string][]*kongstate.ConsumerGroup{}}
	for _, sni := range state.SNIs {
		d.snis[*sni.Certificate.ID] = append(d.snis[*sni.Certificate.ID], sni)
	}
	for _, consumer := range state.Consumers {
		d.groups[*consumer.ID] = consumer.Groups
	}
	return d
}

func (d deckConverter) content(document []byte) (*file.Content, error) {
	// The two formats differ only in what is set below.
	content := &file.Content{}
	if err := json.Unmarshal(document, content); err != nil {
		return nil, fmt.Errorf("converting to decK content: %w", err)
	}
	if content.FormatVersion != "" {
		content.Info = &file.Info{SelectorTags: d.selectTags}
	}
	for i := range content.Certificates {
		certificate := &content.Certificates[i]
		certificate.SNIs = convert(d.snis[*certificate.ID], func(s *kongstate.SNI) kong.SNI { return kong.SNI{Name: new(s.Name), Tags: s.Tags} })
	}
	for i := range content.Consumers {
		consumer := &content.Consumers[i]
		consumer.Groups = convert(d.groups[*consumer.ID], func(g *kongstate.ConsumerGroup) *kong.ConsumerGroup { return &kong.ConsumerGroup{Name: new(*g.Name)} })
		// A database keeps ids by itself, and decK finds these credentials by their keys.
		for _, credential := range consumer.KeyAuths {
			credential.ID = nil
		}
		for _, credential := range consumer.JWTAuths {
			credential.ID = nil
		}
	}
	return content, nil
}

func (d deckConverter) yaml(document []byte) ([]byte, error) {
	content, err := d.content(document)
	if err != nil {
		return nil, err
	}
	// SNIs and group memberships have no section of their own in decK's format.
	if document, err = json.Marshal(content); err != nil || string(document) == "{}" {
		return nil, err
	}
	text, err := toYAML(document)
	// deck runs its files as templates, which could read its environment into a tenant's plugin.
	return bytes.ReplaceAll(text, []byte("${{"), []byte(`${{ "${{" }}`)), err
}
