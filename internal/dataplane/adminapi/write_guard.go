package adminapi

import (
	"bytes"
	"cmp"
	"context"
	jsonv1 "encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/kongrant/kongrant/internal/dataplane/render"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/panics"
)

// writeGuard stands between the reconciler and the Admin API. Left alone, the reconciler would
// overwrite someone else's entity that has one of our ids, stop at the first refusal, and quote
// Kong's replies in its errors.
type writeGuard struct {
	*Client

	mu     sync.Mutex
	faults []Fault
	status int
	// skipped holds the ids of the entities that were not written.
	skipped map[string]bool
	// failure is the first error that is no refusal of an entity.
	failure error
	// conflicts holds the clashes with other entities in this pass. Another writer may have caused
	// them, so only a clash that the pass before had too is a fault.
	conflicts, earlierConflicts map[string]bool
	// wroteLate is set if the fence closed while a write was under way.
	wroteLate bool
}

// entityLabel is what every entity says about itself.
type entityLabel struct {
	ID   string   `json:"id"`
	Name string   `json:"name"`
	Tags []string `json:"tags"`
}

func tagsOf(entity any) []string {
	var l entityLabel
	// The reconciler's types are made for version 1.
	if text, err := jsonv1.Marshal(entity); err != nil || json.Unmarshal(text, &l, render.Lenient) != nil {
		return nil
	}
	return l.Tags
}

// refusalReply is Kong's reply to a write of one entity. It holds secrets.
type refusalReply struct {
	Name    string         `json:"name"`
	Message string         `json:"message"`
	Fields  jsontext.Value `json:"fields"`
}

func readRefusal(response *http.Response) (r refusalReply) {
	// A reply that cannot be read still says, by its status, that the entity is refused.
	_ = json.UnmarshalRead(response.Body, &r, render.Lenient)
	r.Message = cmp.Or(r.Message, response.Status)
	return r
}

func (r refusalReply) faults(entityType, name string, tags []string) []Fault {
	list := fieldFaults(r.Fields)
	if r.Name != "schema violation" || len(list) == 0 {
		list = []Fault{{Message: r.Message}}
	}
	return lo.Map(list, func(f Fault, _ int) Fault { return Fault{entityType, name, tags, f.Field, f.Message} })
}

// explain returns an error that quotes nothing.
func (w *writeGuard) explain(ctx context.Context, otherwise string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(ctx.Err(), w.failure, errors.New(otherwise+"; the cause is withheld, since it may quote a Secret"))
}

func (w *writeGuard) refused() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.skipped) > 0
}

func (w *writeGuard) do(ctx context.Context, _ *http.Client, request *http.Request) (response *http.Response, err error) {
	// The reconciler calls this from goroutines of its own.
	err = panics.Catch(func() (err error) {
		response, err = w.forward(ctx, request) //nolint:bodyclose // The reconciler closes it.
		return err
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failure = cmp.Or(w.failure, err)
	} else if status := response.StatusCode; status >= http.StatusMultipleChoices && (status != http.StatusNotFound || request.Method != http.MethodGet) {
		w.failure = cmp.Or[error](w.failure, &StatusError{request.Method + " " + request.URL.Path, status})
	}
	return response, err
}

func (w *writeGuard) forward(ctx context.Context, request *http.Request) (*http.Response, error) {
	switch request.Method {
	case http.MethodGet:
		return w.kong.DoRAW(ctx, request)
	case http.MethodDelete:
		return w.remove(ctx, request)
	}
	return w.store(ctx, request)
}

// sendFenced passes a write on to the Admin API.
func (w *writeGuard) sendFenced(ctx context.Context, request *http.Request) (*http.Response, error) {
	if err := checkFence(ctx); err != nil {
		return nil, err
	}
	response, err := w.kong.DoRAW(ctx, request)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wroteLate = w.wroteLate || checkFence(ctx) != nil
	return response, err
}

func (w *writeGuard) remove(ctx context.Context, request *http.Request) (*http.Response, error) {
	if w.refused() {
		// What was to take the entity's place may be what Kong refused.
		return nil, errors.New("nothing is deleted after a refusal")
	}
	response, err := w.sendFenced(ctx, request)
	if err != nil || response.StatusCode != http.StatusBadRequest {
		return response, err
	}
	// Someone else's entity refers to this entity, which stays, and must not hold up the deletions that follow.
	discard(response)
	return fakeResponse(http.StatusNoContent, nil), nil
}

// store notes a refusal and lets the reconciler go on, so that one pass finds every fault.
func (w *writeGuard) store(ctx context.Context, request *http.Request) (*http.Response, error) {
	var text []byte
	if request.GetBody != nil {
		text = lo.Must(io.ReadAll(lo.Must(request.GetBody()))) // It is in memory.
	}
	var entity entityLabel
	traceable := json.Unmarshal(text, &entity, render.Lenient) == nil && len(entity.Tags) > 0
	switch skip := w.skipIfDependent(entity.ID, request.URL.Path+string(text)); {
	case skip && traceable:
		return fakeResponse(http.StatusOK, text), nil
	case skip:
		return nil, errors.New("it refers to a refused entity")
	case !traceable:
		return w.sendFenced(ctx, request)
	}
	collection := path.Base(path.Dir(request.URL.Path))
	if request.Method == http.MethodPost {
		collection = path.Base(request.URL.Path)
	}
	// A plugin's id is drawn at random.
	if request.Method == http.MethodPut && collection != "plugins" {
		if foreign, err := w.isForeign(ctx, request); err != nil {
			return nil, err
		} else if foreign {
			w.note(collection, entity, http.StatusConflict, refusalReply{Message: "an entity without the filter tag has its id"})
			return fakeResponse(http.StatusOK, text), nil
		}
	}
	response, err := w.sendFenced(ctx, request)
	if err != nil || !w.isAboutEntity(ctx, request, response.StatusCode) {
		return response, err
	}
	defer discard(response)
	w.note(collection, entity, response.StatusCode, readRefusal(response))
	return fakeResponse(http.StatusOK, text), nil
}

func (w *writeGuard) isAboutEntity(ctx context.Context, write *http.Request, status int) bool {
	if status == http.StatusInternalServerError {
		// The entity is the cause if the database can be read.
		_, err := w.isForeign(ctx, write)
		return err == nil
	}
	return status == http.StatusBadRequest || status == http.StatusConflict || status == http.StatusRequestEntityTooLarge
}

// note records that an entity was not written.
func (w *writeGuard) note(collection string, entity entityLabel, status int, r refusalReply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skipped[entity.ID] = true
	if status == http.StatusConflict || r.Name == "foreign key violation" {
		// The key leaves out the id, which may be drawn anew in each pass.
		key := fmt.Sprint(collection, entity.Name, entity.Tags, fieldFaults(r.Fields))
		if w.conflicts[key] = true; !w.earlierConflicts[key] {
			return
		}
	}
	w.faults = append(w.faults, r.faults(strings.TrimSuffix(collection, "s"), entity.Name, entity.Tags)...)
	w.status = cmp.Or(w.status, status)
}

var anyID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// skipIfDependent holds back what refers to a refused entity, whose id may be someone else's.
func (w *writeGuard) skipIfDependent(id, text string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	skip := len(w.skipped) > 0 && lo.SomeBy(anyID.FindAllString(text, -1), func(other string) bool { return w.skipped[other] })
	if skip {
		w.skipped[id] = true
	}
	return skip
}

// isForeign reports whether a write would replace an entity that lacks our tags.
func (w *writeGuard) isForeign(ctx context.Context, write *http.Request) (bool, error) {
	present, err := get[struct {
		Tags []string `json:"tags"`
		// A consumer group comes wrapped.
		Group entityLabel `json:"consumer_group"`
	}](ctx, w.Client, write.URL.String())
	if HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return !lo.Every(lo.CoalesceSliceOrEmpty(present.Tags, present.Group.Tags), w.options.FilterTags), err
}

func fakeResponse(status int, body []byte) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body))}
}
