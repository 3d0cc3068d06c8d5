package push

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // It is Kong's configuration hash.
	"encoding/hex"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/render"
)

const (
	// Workers load a configuration in less time than Kong took to accept it. These allow for slow ones.
	reloadFactor = 3
	reloadMargin = time.Second

	busyAttempts = 6
)

// hashOf is what Kong reports once it has accepted the body.
func hashOf(body render.Text) string {
	sum := md5.New() //nolint:gosec // It is Kong's configuration hash.
	lo.Must(io.Copy(sum, body.Reader()))
	return hex.EncodeToString(sum.Sum(nil))
}

// envelope returns a request's body and content type. JSON goes as YAML, which it also is, because
// then a restarted controller can tell by the hash that the gateway is up to date. What is too large
// for nginx's buffer is spooled to a file, where Kong cannot read it, unless it comes as an upload.
func (n *node) envelope(content render.Text) (_ render.Text, contentType string) {
	setting := strings.ToLower(n.Configuration.BodyBuffer)
	buffer, err := strconv.Atoi(strings.TrimRight(setting, "km"))
	if err != nil || content.Len() <= buffer<<map[byte]int{'k': 10, 'm': 20}[setting[len(setting)-1]] {
		return content, "application/yaml"
	}
	// The parts around the content are written by themselves, so that it is not copied.
	var around bytes.Buffer
	form := multipart.NewWriter(&around)
	lo.Must(form.CreateFormField("config"))
	head := around.Len()
	lo.Must0(form.Close())
	return slices.Concat(render.Text{around.String()[:head]}, content, render.Text{around.String()[head:]}), form.FormDataContentType()
}

// answer is Kong's reply to POST /config. It holds secrets.
type answer struct {
	status     int
	retryAfter time.Duration
	// Flattened is a list of entityErrors, or {} if there are none.
	Flattened jsontext.Value `json:"flattened_errors"`
	Fields    jsontext.Value `json:"fields"`
}

func (g *Gateway) send(ctx context.Context, n *node, query string, content render.Text) (answer, error) {
	request, err := g.admin.NewRequestRaw(http.MethodPost, g.admin.BaseRootURL(), "/config"+query, nil, nil)
	if err != nil {
		return answer{}, err
	}
	content, contentType := n.envelope(content)
	request.ContentLength = int64(content.Len())
	request.Header.Set("Content-Type", contentType)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(content.Reader()), nil }
	request.Body = lo.Must(request.GetBody())
	response, err := g.admin.DoRAW(ctx, request)
	if err != nil {
		return answer{}, err
	}
	defer discard(response)
	seconds, _ := strconv.ParseFloat(response.Header.Get("Retry-After"), 64)
	reply := answer{status: response.StatusCode, retryAfter: time.Duration(min(cmp.Or(seconds, 1), 60) * float64(time.Second))}
	if reply.status == http.StatusBadRequest {
		// A reply that cannot be read names nobody, and is traced like one.
		_ = json.UnmarshalRead(response.Body, &reply, lenient)
	}
	return reply, nil
}

// offer sends a configuration, waiting while Kong is busy with someone else's.
func (g *Gateway) offer(ctx context.Context, n *node, config, goal *Config) (answer, error) {
	for attempt := 1; ; attempt++ {
		reply, err := g.send(ctx, n, "?flatten_errors=1", config.body())
		if err != nil || reply.status != http.StatusTooManyRequests || attempt == busyAttempts {
			return reply, err
		}
		if err := pause(ctx, reply.retryAfter, goal); err != nil {
			return reply, err
		}
		if hash, err := g.hash(ctx); err != nil || hash != g.running.hash {
			// What was safe to push over the old configuration may not be over the new one.
			return reply, err
		}
	}
}

func (a answer) accepted() bool {
	return a.status >= http.StatusOK && a.status < http.StatusMultipleChoices
}

// post replaces a DB-less configuration, and returns how long the workers may take to follow.
func (g *Gateway) post(ctx context.Context, n *node, config, goal *Config) (time.Duration, error) {
	start := time.Now()
	reply, err := g.offer(ctx, n, config, goal)
	if err == nil && reply.status == http.StatusInternalServerError {
		// It may have had nothing to do with the configuration.
		reply, err = g.offer(ctx, n, config, goal)
	}
	if err != nil || reply.accepted() {
		return reloadMargin + reloadFactor*time.Since(start), err
	}
	var rejections []Rejection
	switch reply.status {
	case http.StatusRequestEntityTooLarge:
		rejections, err = g.traceSize(ctx, n, config, goal)
	case http.StatusBadRequest, http.StatusInternalServerError:
		if rejections = blame(goal.KongState, reply.faults()); len(rejections) == 0 {
			rejections, err = g.traceNameless(ctx, n, goal)
		}
	default:
		err = &statusError{"POST /config", reply.status}
	}
	if err != nil {
		return 0, err
	}
	return 0, &RejectedError{Status: reply.status, Rejections: rejections}
}

func (a answer) faults() (faults []fault) {
	var entities []struct {
		Type   string   `json:"entity_type"`
		Name   string   `json:"entity_name"`
		Tags   []string `json:"entity_tags"`
		Errors []struct {
			Field   string `json:"field"`
			Message string `json:"message"`
		} `json:"errors"`
	}
	if json.Unmarshal(a.Flattened, &entities, lenient) != nil {
		return nil
	}
	for _, entity := range entities {
		for _, e := range entity.Errors {
			faults = append(faults, fault{entity.Type, entity.Name, entity.Tags, e.Field, e.Message})
		}
	}
	return faults
}
