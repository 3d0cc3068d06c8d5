package translator

import (
	"github.com/kongrant/kongrant/internal/dataplane/entities"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/store"
)

// KonnectAccess returns the address of the selected control plane's entities, and the token for it.
func KonnectAccess(objects *store.Store, options Options) (address, token string, err error) {
	return entities.Place(stage.NewInput(entities.View(objects.Snapshot(), options), options)).Outcome().Access()
}
