// Package documents reads the objects of an author's YAML files, and puts them in a safe order.
package documents

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A Document is one object of a file.
type Document struct {
	input.Document
	// Typed is the object in its Go type, if the kind is built in, and otherwise Object itself.
	Typed client.Object
}

// Kind returns the object's.
func (d Document) Kind() schema.GroupKind { return d.Object.GroupVersionKind().GroupKind() }

// Read returns the documents that have no mistake, and an error for all the others.
func Read(files fs.FS, patterns []string) (all []Document, _ error) {
	names, err := match(files, patterns)
	errs := []error{err}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		found, err := input.Read(name, bytes.NewReader(text))
		errs = append(errs, err)
		for _, document := range found {
			d, err := decode(document)
			if errs = append(errs, err); err == nil && !d.isTest() {
				all = append(all, d)
			}
		}
	}
	err = errors.Join(errs...)
	if err == nil && len(all) == 0 { // an empty formation would prune every child
		err = fmt.Errorf("the manifests have no object (their files: %q)", names)
	}
	return all, err
}

func match(files fs.FS, patterns []string) (names []string, _ error) {
	if files == nil {
		return nil, errors.New("the manifests' file system is nil")
	}
	if len(patterns) == 0 {
		err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
				names = append(names, name)
			}
			return err
		})
		return names, err
	}
	var errs []error
	for _, pattern := range patterns {
		found, err := fs.Glob(files, pattern)
		if err == nil && len(found) == 0 {
			err = errors.New("no file matches it")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("the manifests' pattern %q: %w", pattern, err))
		}
		names = append(names, slices.DeleteFunc(found, func(name string) bool { return slices.Contains(names, name) })...)
	}
	return names, errors.Join(errs...)
}

func decode(document input.Document) (Document, error) {
	obj := document.Object
	for _, key := range [...]string{ // which the output of kubectl get has, and whose writers would fight the engine
		corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", appsv1.DeprecatedTemplateGeneration,
		"meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
	} {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
	}
	d := Document{document, obj}
	if obj.GetName() == "" {
		return d, d.Errorf("%s: metadata.name is missing", obj.GetKind())
	}
	empty, _ := scheme.Scheme.New(obj.GroupVersionKind()) // it is nil for a custom kind
	typed, isBuiltIn := empty.(client.Object)
	if !isBuiltIn {
		return d, nil
	}
	var errs []error
	for _, problem := range manifest.DecodeStrictly(obj.Object, typed) {
		errs = append(errs, d.Errorf("%s %s: %s", obj.GetKind(), obj.GetName(), problem))
	}
	if set, ok := typed.(*appsv1.StatefulSet); ok {
		for i, template := range set.Spec.VolumeClaimTemplates { // the API server does not keep the rest as it is sent
			set.Spec.VolumeClaimTemplates[i] = corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		}
	}
	d.Typed = typed
	return d, errors.Join(errs...)
}

// ReplaceNamespace changes Typed.
func (d Document) ReplaceNamespace(from, to string) {
	move := func(namespace *string) {
		if *namespace == from {
			*namespace = to
		}
	}
	moveSubjects := func(subjects []rbacv1.Subject) {
		for i, subject := range subjects {
			if subject.Kind == rbacv1.ServiceAccountKind {
				move(&subjects[i].Namespace)
			}
		}
	}
	moveServer := func(server admissionregistrationv1.WebhookClientConfig) {
		if server.Service != nil {
			move(&server.Service.Namespace)
		}
	}
	if d.Typed.GetNamespace() == from {
		d.Typed.SetNamespace(to)
	}
	switch obj := d.Typed.(type) {
	case *rbacv1.RoleBinding:
		moveSubjects(obj.Subjects)
	case *rbacv1.ClusterRoleBinding:
		moveSubjects(obj.Subjects)
	case *admissionregistrationv1.MutatingWebhookConfiguration:
		for _, hook := range obj.Webhooks {
			moveServer(hook.ClientConfig)
		}
	case *admissionregistrationv1.ValidatingWebhookConfiguration:
		for _, hook := range obj.Webhooks {
			moveServer(hook.ClientConfig)
		}
	}
}
