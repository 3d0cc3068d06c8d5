package adminapi

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/kongspec"
)

// readLicense returns the license of a Kong Enterprise, or nil. One from Kong's own settings is not listed, and no push removes that.
func (c *Client) readLicense(ctx context.Context) (*kongstate.License, error) {
	licenses, err := c.listLicenses(ctx)
	if len(licenses) == 0 {
		return nil, err
	}
	newest := slices.MaxFunc(licenses, func(a, b kong.License) int { return cmp.Compare(lo.FromPtr(a.UpdatedAt), lo.FromPtr(b.UpdatedAt)) })
	return &kongstate.License{License: kong.License{ID: newest.ID, Payload: newest.Payload}}, nil
}

// listLicenses finds none for a workspace's role, which may not read what belongs to no workspace.
func (c *Client) listLicenses(ctx context.Context) ([]kong.License, error) {
	if info := c.Info(); info.Target.Edition != kongspec.Enterprise || info.controlPlane != "" {
		return nil, nil
	}
	list, err := get[page[kong.License]](ctx, c, c.root+"/licenses")
	if HasStatus(err, http.StatusNotFound) || HasStatus(err, http.StatusForbidden) {
		return nil, nil
	}
	return slices.DeleteFunc(list.Data, func(l kong.License) bool { return l.ID == nil || l.Payload == nil }), err
}

// writeLicense gives a database a license, which may be nil, unless it has that. It deletes none, for licenses have no tags.
func (c *Client) writeLicense(ctx context.Context, license *kongstate.License) error {
	if license == nil || *license.Payload == c.database.license {
		return nil
	}
	stored, err := c.listLicenses(ctx)
	if err = cmp.Or(err, checkFence(ctx)); err != nil {
		return err
	}
	if !slices.ContainsFunc(stored, func(l kong.License) bool { return *l.Payload == *license.Payload }) {
		err := c.write(ctx, http.MethodPut, c.root+"/licenses/"+url.PathEscape(*license.ID), kong.License{Payload: license.Payload})
		switch status := statusOf(err); {
		case status == http.StatusBadRequest || status == http.StatusForbidden:
			// With no object to set aside, a refusal would stop every write.
			if license.Source != nil {
				return &RefusalError{status, []Fault{{EntityType: "license", Field: "payload"}}}
			}
		case err != nil && status != http.StatusConflict: // It has the same license in another spelling.
			return err
		}
	}
	c.database.license = *license.Payload
	return nil
}
