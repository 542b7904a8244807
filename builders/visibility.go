package builders

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders/internal/check"
)

const wildcard = "*"

// A visibility is the containers that any of its patterns matches.
type visibility []pattern

type pattern struct {
	pod, container string
}

// parsePattern cuts at the last dot: a workload's name can hold one, and a container's cannot.
func parsePattern(text string) (pattern, bool) {
	at := strings.Index(text, "/")
	if at < 0 {
		at = strings.LastIndex(text, ".")
	}
	if at < 0 {
		return pattern{}, false
	}
	plain := func(side string) bool {
		return side == wildcard || side != "" && strings.Trim(side, "abcdefghijklmnopqrstuvwxyz0123456789-.") == ""
	}
	p := pattern{pod: text[:at], container: text[at+1:]}
	return p, plain(p.pod) && plain(p.container)
}

// parseVisibility leaves out what is malformed, which checkVisibility reports.
func parseVisibility(texts []string) (v visibility) {
	for _, text := range texts {
		if p, ok := parsePattern(text); ok {
			v = append(v, p)
		}
	}
	return v
}

func (d *draft) checkVisibility(p check.Problems, l Layer, texts []string) {
	for _, text := range texts {
		one, ok := parsePattern(text)
		switch {
		case !ok:
			p.Addf(`visibility %q is malformed: write <pod>.<container> or <pod>/<container>, each side a name or "*" (%s)`, text, l.choices(d, (*draft).addresses))
		case !l.anywhere(d, func(w *draft) bool { return len(w.visible(l.owner, visibility{one})) > 0 }):
			p.Addf("visibility %q matches no container (%s)", text, l.choices(d, (*draft).addresses))
		}
	}
}

func (d *draft) addresses() []string {
	names := d.ContainerNames()
	for i, name := range names {
		names[i] = d.Meta.Name + "/" + name
	}
	return names
}

func (d *draft) isCalled(owner, pod string) bool {
	return pod == wildcard || pod == d.Meta.Name || pod == d.fullName || owner+"-"+pod == d.fullName
}

// concerns reports whether a visibility names the workload, whatever it says of containers.
func (d *draft) concerns(owner string, v visibility) bool {
	return slices.ContainsFunc(v, func(p pattern) bool { return d.isCalled(owner, p.pod) })
}

func (d *draft) visible(owner string, v visibility) (containers []*corev1.Container) {
	for c := range d.Containers() {
		if slices.ContainsFunc(v, func(p pattern) bool {
			return d.isCalled(owner, p.pod) && (p.container == wildcard || p.container == c.Name)
		}) {
			containers = append(containers, c)
		}
	}
	return containers
}

// checkTemplateIsUsed reports a claim template that every workload passes over.
func (d *draft) checkTemplateIsUsed(p check.Problems, l Layer, v visibility) {
	matches := func(w *draft) bool { return len(w.visible(l.owner, v)) > 0 }
	if matches(d) && !l.anywhere(d, func(w *draft) bool { return w.Templates != nil && matches(w) }) {
		p.Addf("a claim template is only for StatefulSets, and this matches none: use a claim that exists or is created")
	}
}
