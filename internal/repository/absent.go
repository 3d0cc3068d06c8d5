package repository

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/adrg/strutil/metrics"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/manifest"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Files are rarely a whole cluster. This file decides what it means that they lack an object.

// absence is what the input says about an object that it does not define.
type absence struct {
	// providedBy names what will make the object, as in "ExternalSecret shop/redis".
	providedBy string
	// perhapsIn is a part of the input that was not read, and could define the object.
	perhapsIn string
	// meant is an object of a similar name.
	meant string
	// elsewhere is set if the object may well be kept outside the input.
	elsewhere bool
}

// inventory lists what an environment and its lenders define or promise.
type inventory struct {
	providers map[store.Ref]string
	known     map[store.Ref]bool
	// names has the names of each kind in each namespace.
	names map[store.Ref][]string
	// namespaces lists those that have an object.
	namespaces []string
	// unbuiltBase is a kustomization with a remote base.
	unbuiltBase string
}

func (e *Environment) takeInventory() inventory {
	in := inventory{providers: map[store.Ref]string{}, known: map[store.Ref]bool{}, names: map[store.Ref][]string{}}
	list := func(object store.Ref) {
		if kind := (store.Ref{Group: object.Group, Kind: object.Kind, Namespace: object.Namespace}); !in.known[object] {
			in.known[object] = true
			in.names[kind] = append(in.names[kind], object.Name)
		}
	}
	for _, holder := range e.withLenders() {
		for _, entry := range holder.own.Entries {
			list(entry.Ref)
		}
		for _, promise := range holder.own.Promises {
			in.providers[promise.Object] = promise.By
			list(promise.Object)
		}
	}
	if e.replaced != nil {
		maps.Copy(in.known, e.replaced.takeInventory().known)
	}
	in.namespaces = lo.UniqMap(lo.Keys(in.known), func(object store.Ref, _ int) string { return object.Namespace })
	slices.Sort(in.namespaces)
	if i := slices.IndexFunc(e.overlays, (*overlay).hasUnbuiltBase); i >= 0 {
		in.unbuiltBase = "a remote base of " + e.overlays[i].Folder
	}
	return in
}

// Absences explains the objects that an environment lacks. It is safe for concurrent use.
type Absences struct {
	repository *Repository
	inventory  func() inventory
	// withCluster is set if the files are laid over a cluster, which shows what is absent.
	withCluster bool
	explained   sync.Map
}

// Absences returns what the input says about the objects that the environment lacks.
func (e *Environment) Absences(withCluster bool) *Absences {
	return &Absences{repository: cmp.Or(e.repository, &Repository{}), inventory: sync.OnceValue(e.takeInventory), withCluster: withCluster}
}

func (a *Absences) of(object store.Ref) absence {
	known, found := a.explained.Load(object)
	if !found {
		known = a.explain(object)
		a.explained.Store(object, known)
	}
	return known.(absence) //nolint:forcetypeassert // The map holds one type.
}

// manyNames is how many objects of one kind show that the files hold all of a namespace. It also
// bounds the search for a similar name.
const manyNames = 200

func (a *Absences) explain(object store.Ref) (why absence) {
	in, anyName, anyNamespace := a.inventory(), object, object
	anyName.Name, anyNamespace.Namespace = "", ""
	for _, promised := range []store.Ref{object, anyNamespace, anyName} {
		if by := in.providers[promised]; by != "" {
			return absence{providedBy: by}
		}
	}
	if a.withCluster || in.known[object] {
		return why // In the second case, the object was deleted, or is yet to be borrowed.
	}
	if len(in.names[anyName]) > manyNames || store.KindOfRef(object) == store.KongPlugins.Kind && in.known[store.KongClusterPlugins.Ref("", object.Name)] {
		return why
	}
	if meant, found := lo.Find(in.names[anyName], func(name string) bool { return isTypo(object.Name, name) }); found {
		return absence{meant: meant}
	}
	mayDefine := func(outline manifest.Outline) bool { return outline.MayBe(object) }
	if i := slices.IndexFunc(a.repository.Gaps, func(gap Gap) bool { return slices.ContainsFunc(gap.outlines, mayDefine) }); i >= 0 {
		why.perhapsIn = a.repository.Gaps[i].File
	} else {
		why.perhapsIn = in.unbuiltBase
	}
	switch store.KindOfRef(object) {
	case store.Services.Kind:
		why.elsewhere = a.repository.hasFolders || len(in.names[anyName]) == 0
	case store.Secrets.Kind:
		why.elsewhere = a.repository.hasFolders
	}
	return why
}

// isTypo allows one slip, and two in a long name or where letters only changed places. Names that
// differ only in their numbers or codes, such as api-v1 and api-v2, or key-rs256 and key-hs256, are meant to differ.
func isTypo(name, meant string) bool {
	const longName = 8
	slips := 1
	if len(name) >= longName || slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(meant)))) {
		slips = 2
	}
	if gap := len(name) - len(meant); max(gap, -gap) > slips || metrics.NewLevenshtein().Distance(name, meant) > slips {
		return false
	}
	return number.ReplaceAllString(name, "") != number.ReplaceAllString(meant, "")
}

var number = regexp.MustCompile(`-[a-z]{0,2}\d+|v?\d+`)

// mayBeUnseen holds the kinds that a translation can take as present with unknown content. An absent
// Service is translated as missing, so that a diff shows its routes blocked.
var mayBeUnseen = []*store.Kind{
	store.Secrets.Kind, store.ConfigMaps.Kind, store.KongPlugins.Kind, store.KongClusterPlugins.Kind, store.KongUpstreamPolicies.Kind,
	store.KongConsumerGroups.Kind, store.KongIngresses.Kind,
}

// Unread is for translator.Options: it reports whether an object may exist although the input lacks it.
func (a *Absences) Unread(object store.Ref) bool {
	if !a.repository.partial || object.Name == "" || !slices.Contains(mayBeUnseen, store.KindOfRef(object)) {
		return false
	}
	why := a.of(object)
	return why.providedBy != "" || why.perhapsIn != "" || why.elsewhere
}

// notFound holds the reasons that are given for a reference to an absent object.
var notFound = []findings.Reason{
	findings.BackendNotFound, findings.InvalidCertificate, findings.InvalidCertificateRef, findings.InvalidCredential, findings.InvalidPlugin,
	findings.PluginNotFound, findings.InvalidUpstreamPolicy, findings.Unknown,
}

// Reword makes a finding about an absent object say what the input shows of that object.
func (a *Absences) Reword(f *findings.Finding, objects *store.Store) {
	related := f.Related.List()
	if f.Reason == findings.RefNotPermitted && len(related) > 0 && !f.Misspelt {
		a.rewordDenial(f, related[0])
	}
	if !slices.Contains(notFound, f.Reason) || len(related) == 0 || related[0].Name == "" || objects.Get(related[0]) != nil {
		return
	}
	object := related[0]
	switch why := a.of(object); {
	case why.providedBy != "" && f.Reason == findings.Unknown:
		f.Severity, f.Message = findings.Info, fmt.Sprintf("%s comes from %s, so its content is not checked", object, why.providedBy)
	case why.providedBy != "":
		f.Hint = fmt.Sprintf("it comes from %s, and a configuration needs its content: use --cluster", why.providedBy)
	case why.meant != "" && f.Hint == "":
		f.Hint = fmt.Sprintf("did you mean %s?", why.meant)
	case !a.repository.partial || f.Reason != findings.Unknown && f.Reason != findings.BackendNotFound:
	case why.perhapsIn != "":
		f.Severity, f.Message = findings.Warning, fmt.Sprintf("%s is not in the input that was read", object)
		f.Hint = fmt.Sprintf("it may be in %s, which was not read", why.perhapsIn)
	case why.elsewhere:
		f.Severity, f.Message = findings.Warning, fmt.Sprintf("%s is not in the input", object)
		f.Hint = "if it is kept elsewhere, add its file with -f, or look for it with --cluster"
	}
}

// rewordDenial is for a reference into a namespace of which folders show nothing, not even its grants.
func (a *Absences) rewordDenial(f *findings.Finding, target store.Ref) {
	if a.withCluster || !a.repository.partial || !a.repository.hasFolders {
		return
	}
	namespaces := a.inventory().namespaces
	if _, shown := slices.BinarySearch(namespaces, target.Namespace); shown {
		return
	}
	for _, namespace := range namespaces {
		meant := target
		if meant.Namespace = namespace; a.inventory().known[meant] && isTypo(target.Namespace, namespace) {
			f.Hint = fmt.Sprintf("did you mean namespace %s? It has %s", namespace, meant)
			return
		}
	}
	f.Severity = findings.Warning
	f.Message = fmt.Sprintf("%s needs a grant in namespace %s, and the input has nothing of that namespace", target, target.Namespace)
	f.Hint = "add its files with -f, or look for the grant with --cluster"
}
