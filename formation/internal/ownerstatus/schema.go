package ownerstatus

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// schemaLasts is for how long all owners share one answer. It is also the limit on the request.
const schemaLasts = 2 * time.Second

// A Schema tells when an outdated CRD has been replaced. It reads the API server's OpenAPI
// document, which needs no permission, and is asked only while an owner is stalled on its CRD.
type Schema struct {
	API rest.Interface
	GVK schema.GroupVersionKind

	mu     sync.Mutex
	readAt time.Time
	status *node
}

// node is as much of an OpenAPI schema as says which fields there are.
type node struct {
	Properties map[string]*node          `json:"properties"`
	Items      *node                     `json:"items"`
	KeepsAll   bool                      `json:"x-kubernetes-preserve-unknown-fields"`
	Kinds      []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// Fields returns a test of whether the CRD has a field. If the schema cannot be read, it has all.
func (s *Schema) Fields(ctx context.Context) func(field string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt) > schemaLasts {
		s.status = s.read(ctx)
		s.readAt = time.Now()
	}
	status := s.status
	return func(field string) bool { return status == nil || status.hasAnywhere(strings.Split(field, "[].")) }
}

func (s *Schema) read(ctx context.Context) *node {
	var document struct {
		Components struct {
			Schemas map[string]*node `json:"schemas"`
		} `json:"components"`
	}
	data, err := s.API.Get().AbsPath("/openapi/v3/apis", s.GVK.Group, s.GVK.Version).Timeout(schemaLasts).DoRaw(ctx)
	if err != nil || json.Unmarshal(data, &document) != nil {
		return nil
	}
	for _, kind := range document.Components.Schemas {
		if kind != nil && slices.Contains(kind.Kinds, metav1.GroupVersionKind(s.GVK)) {
			return kind.Properties["status"]
		}
	}
	return nil
}

// hasAnywhere also looks below n, since an owner need not inline its FormationStatus.
func (n *node) hasAnywhere(path []string) bool {
	if n.has(path) {
		return true
	}
	for _, below := range n.Properties {
		if below != nil && !below.KeepsAll && below.hasAnywhere(path) {
			return true
		}
	}
	return false
}

// has follows a path, each step of which but the last is a list.
func (n *node) has(path []string) bool {
	if n == nil {
		return false
	}
	field := n.Properties[path[0]]
	if field == nil {
		return n.KeepsAll
	}
	return len(path) == 1 || field.Items.has(path[1:])
}
