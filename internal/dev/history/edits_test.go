package history

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// An edit displaces something of the formation's. None only adds, so the operator must undo them all.
type edit struct {
	verb string
	// at matches the paths, without their keys, at which the edit can be made.
	at     *regexp.Regexp
	change func(field)
}

// The verbs of edits. Only a change can be made by server-side apply, which removes nothing.
const (
	changes  = "change"
	rekeys   = "re-key"
	switches = "switch"
	removes  = "remove"
)

var edits = []edit{
	{changes, at(`image`), setTo("example.com/edited:latest")},
	{changes, at(`image`), setTo("example.com/edited:9")},
	{changes, at(`(labels|annotations|nodeSelector|matchLabels|settings)\.\w+|value|mode|role|server|host|ingressClassName|args\[\]`), setTo("edited")},
	{changes, at(`serviceAccountName|subjects\[\]\.name|ports\[\]\.name`), setTo("edited")},
	{changes, at(`data\.\w+`), setTo(base64.StdEncoding.EncodeToString([]byte("edited")))},
	{changes, at(`replicas|maxReplicas|averageUtilization|backoffLimit|partition|days|keep|timeoutSeconds|targetPort`), increase},
	{changes, at(`schedule`), setTo("@weekly")},
	{changes, at(`path`), setTo("/edited")},
	{changes, at(`verbs\[\]`), setTo("watch")},
	{changes, at(`imagePullPolicy`), setTo("Always")},
	{changes, at(`automountServiceAccountToken|allowPrivilegeEscalation`), setTo(true)},
	{changes, regexp.MustCompile(`^spec\.type$`), func(f field) {
		f.set(map[any]string{"NodePort": "LoadBalancer", "LoadBalancer": "NodePort", "ExternalName": "NodePort"}[f.value])
	}},

	{rekeys, at(`(env|containers|initContainers|imagePullSecrets|users)\[\]\.name|mountPath|tags\[\]`), func(f field) { f.set(fmt.Sprint(f.value, "-edited")) }},
	{rekeys, at(`(ports|listeners)\[\]\.(port|containerPort)`), increase},
	{rekeys, at(`(ports|listeners)\[\]\.protocol`), setTo("SCTP")},

	{switches, at(`valueFrom`), switchTo("value", "edited")},
	{switches, at(`env\[\]\.value`), switchTo("valueFrom", map[string]any{"fieldRef": map[string]any{"fieldPath": "metadata.name"}})},
	{switches, at(`httpGet|tcpSocket`), switchTo("exec", map[string]any{"command": []any{"true"}})},
	{switches, at(`volumes\[\]\.(configMap|downwardAPI)`), switchTo("emptyDir", map[string]any{})},
	{switches, at(`emptyDir`), switchTo("configMap", map[string]any{"name": "edited"})},
	{switches, at(`spec\.maxUnavailable`), switchTo("minAvailable", int64(3))},
	{switches, at(`spec\.minAvailable`), switchTo("maxUnavailable", int64(3))},
	{switches, at(`strategy\.rollingUpdate`), switchTo("type", "Recreate")},
	{switches, at(`updateStrategy\.rollingUpdate`), switchTo("type", "OnDelete")},
	{switches, at(`selfSigned`), switchTo("acme", map[string]any{"server": "edited"})},
	{switches, at(`acme`), switchTo("selfSigned", map[string]any{"days": int64(1)})},

	{removes, at(`(env|initContainers|ports|volumeMounts|tolerations|rules|subjects|metrics|ingress|egress|tls|users|listeners|tags)\[\]`), field.remove},
	{removes, at(`(labels|annotations|data|binaryData|settings)\.\w+`), field.remove},
	{removes, at(`readinessProbe|limits|requests|nodeSelector|args|egress|backup|issuer|mode|sessionAffinity|behavior|concurrencyPolicy`), field.remove},
}

// at matches the end of a path.
func at(end string) *regexp.Regexp { return regexp.MustCompile(`(^|\.)(` + end + `)$`) }

func setTo(value any) func(field) { return func(f field) { f.set(value) } }

func increase(f field) {
	n, _ := f.value.(int64)
	f.set(n + 1000)
}

func switchTo(name string, value any) func(field) {
	return func(f field) {
		f.remove()
		f.holder[name] = value
	}
}

// A placedEdit is an edit at one path.
type placedEdit struct {
	edit
	path string
	ours map[string]string // the formation's values within the path
}

// drawEdit picks a verb first, so that the many fields that can be changed do not crowd out the rest.
func (h *history) drawEdit(wanted *object) (drawn placedEdit, found bool) {
	values, byVerb := valuesOf(wanted), map[string][]placedEdit{}
	for _, path := range slices.Sorted(maps.Keys(fieldsOf(wanted))) {
		if strings.HasPrefix(path, "status") {
			continue
		}
		shape := shapeOf(path)
		if strings.HasPrefix(shape, "data.") {
			shape = "data.key" // a key such as "host" must not draw an edit that is no base64
		}
		for _, e := range edits {
			if e.at.MatchString(shape) {
				byVerb[e.verb] = append(byVerb[e.verb], placedEdit{e, path, part(values, path)})
			}
		}
	}
	if len(byVerb) == 0 {
		return drawn, false
	}
	return oneOf(h.random, byVerb[oneOf(h.random, slices.Sorted(maps.Keys(byVerb)))]), true
}

// on returns an edited copy of live, or nil if the formation's value is not there to be displaced.
func (e placedEdit) on(live *object) *object {
	edited := live.DeepCopy()
	f, found := fieldsOf(edited)[e.path]
	if !found {
		return nil
	}
	leaves := leavesOf(live)
	for path, value := range e.ours {
		if leaves[path] != value {
			return nil
		}
	}
	e.change(f)
	return edited
}

func (h *history) editByHand() {
	child := oneOf(h.random, h.wanted).object
	e, found := h.drawEdit(child)
	if !found || h.random.IntN(15) == 0 {
		h.tell("kubectl delete %s%s", idOf(child), h.onLive(child, h.remove))
		return
	}
	method := oneOf(h.random, methodsFor(child, e))
	result := h.onLive(child, func(live *object) error {
		edited := e.on(live)
		if edited == nil {
			return skipped("the field does not have the formation's value")
		}
		if err := method.send(h, live, edited, e.path); err != nil {
			return err
		}
		h.ledgerOf(child).noteEdit(live, edited, e.path)
		return nil
	})
	h.tell("%s: %s %s of %s%s", method.name, e.verb, e.path, idOf(child), result)
}
