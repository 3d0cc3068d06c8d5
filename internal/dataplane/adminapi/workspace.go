package adminapi

import (
	"context"
	"net/http"

	"github.com/kong/go-kong/kong"
)

// CreateWorkspace creates the client's workspace, unless that exists.
func (c *Client) CreateWorkspace(ctx context.Context) error {
	response, err := c.send(ctx, http.MethodPost, c.root+"/workspaces", kong.Workspace{Name: &c.options.Workspace})
	if err != nil {
		return err
	}
	defer discard(response)
	if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusConflict {
		return unexpected(response)
	}
	return nil
}
