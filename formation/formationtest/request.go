package formationtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Request is one HTTP request to the API server, as a [Tap] saw it. Each retry by the
// client is another Request.
type Request struct {
	// Verb is get, list, watch, create, update, patch, apply, delete or deletecollection.
	// A server-side apply is an apply, and not a patch. A discovery request is a get with
	// no Resource.
	Verb string
	// Group is the API group, such as "apps". It is empty for the core group.
	Group string
	// Resource is the plural name, such as "deployments".
	Resource string
	// Subresource is "status" or "scale", for example. It is empty for the object itself.
	Subresource string
	// Namespace is empty for a request across all namespaces, and for a cluster-scoped
	// object, which includes a Namespace itself.
	Namespace string
	// Name is the object's name, which for a create is taken from the body. It is empty for
	// a list, a watch, a deletecollection and a create with generateName.
	Name string
	// DryRun is set if the server was asked to store nothing.
	DryRun bool
	// Body is the body as it was sent, which for built-in kinds may be protobuf. It is
	// shared with the tap and the transport, and must not be changed.
	Body []byte
	// Code is the HTTP status of the reply, which may be one that [Tap.Intercept] made up.
	// It is 0 while the reply is pending, and stays 0 if the client never gets one.
	Code int
}

// IsWrite reports whether the request asks for a change, whether or not the server made it.
// Requests for events and subresources count, and dry runs do not.
func (r Request) IsWrite() bool {
	return !r.DryRun && slices.Contains([]string{"create", "update", "patch", "apply", "delete", "deletecollection"}, r.Verb)
}

// String returns the verb, the resource and the object: "apply deployments shop/web" or
// "update pods/status shop/web-0", for example. A dry run ends in " (dry run)", and a
// discovery request is "get (discovery)". The body is left out, as it may hold secrets.
func (r Request) String() string {
	text := r.Verb + " " + r.Resource
	if r.Resource == "" {
		text += "(discovery)"
	}
	if r.Subresource != "" {
		text += "/" + r.Subresource
	}
	if object := strings.Trim(r.Namespace+"/"+r.Name, "/"); object != "" {
		text += " " + object
	}
	if r.DryRun {
		text += " (dry run)"
	}
	return text
}

func describe(req *http.Request, body []byte) Request {
	r := parsePath(req.URL.Path)
	query := req.URL.Query()
	r.Body, r.DryRun = body, query.Has("dryRun")
	collection := r.Resource != "" && r.Name == ""

	switch req.Method {
	case http.MethodPost:
		r.Verb = "create"
		var object metav1.PartialObjectMetadata
		if collection && decodeBody(body, &object) {
			r.Name = object.Name
		}
	case http.MethodPut:
		r.Verb = "update"
	case http.MethodPatch:
		r.Verb = "patch"
		if strings.HasPrefix(req.Header.Get("Content-Type"), "application/apply-patch") {
			r.Verb = "apply"
		}
	case http.MethodDelete:
		r.Verb = "delete"
		if collection {
			r.Verb = "deletecollection"
		}
		var options metav1.DeleteOptions // a delete's options travel in its body
		r.DryRun = r.DryRun || (decodeBody(body, &options) && len(options.DryRun) > 0)
	default:
		r.Verb = "get"
		if watch, _ := strconv.ParseBool(query.Get("watch")); watch {
			r.Verb = "watch"
		} else if collection {
			r.Verb = "list"
		}
	}
	return r
}

// parsePath reads /api/VERSION/… and /apis/GROUP/VERSION/…, where the rest is
// [namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]].
func parsePath(path string) Request {
	var r Request
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		r.Group, parts = parts[1], parts[3:]
	default:
		return r
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		r.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	r.Resource, r.Name, r.Subresource = parts[0], parts[1], parts[2]
	return r
}

// decodeBody reads JSON or Kubernetes' protobuf envelope, and reports whether it could.
func decodeBody(body []byte, into interface{ Unmarshal([]byte) error }) bool {
	message, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00"))
	if !isProtobuf {
		return json.Unmarshal(body, into) == nil
	}
	var envelope runtime.Unknown
	return envelope.Unmarshal(message) == nil && into.Unmarshal(envelope.Raw) == nil
}
