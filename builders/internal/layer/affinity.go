package layer

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

// affinity returns what requires all that either requires, and prefers all that either prefers.
func affinity(lower, upper *corev1.Affinity) *corev1.Affinity {
	return both(lower, upper, func(l, u *corev1.Affinity) {
		l.NodeAffinity = both(l.NodeAffinity, u.NodeAffinity, nodeAffinity)
		l.PodAffinity = both(l.PodAffinity, u.PodAffinity, podAffinity)
		l.PodAntiAffinity = both(l.PodAntiAffinity, u.PodAntiAffinity, func(l, u *corev1.PodAntiAffinity) {
			podAffinity((*corev1.PodAffinity)(l), (*corev1.PodAffinity)(u))
		})
	})
}

func both[T any](lower, upper *T, add func(lower, upper *T)) *T {
	if lower != nil && upper != nil {
		add(lower, upper)
	}
	return cmp.Or(lower, upper)
}

func podAffinity(l, u *corev1.PodAffinity) {
	l.RequiredDuringSchedulingIgnoredDuringExecution = Union(l.RequiredDuringSchedulingIgnoredDuringExecution, u.RequiredDuringSchedulingIgnoredDuringExecution)
	l.PreferredDuringSchedulingIgnoredDuringExecution = Union(l.PreferredDuringSchedulingIgnoredDuringExecution, u.PreferredDuringSchedulingIgnoredDuringExecution)
}

func nodeAffinity(l, u *corev1.NodeAffinity) {
	l.RequiredDuringSchedulingIgnoredDuringExecution = both(l.RequiredDuringSchedulingIgnoredDuringExecution, u.RequiredDuringSchedulingIgnoredDuringExecution, intersect)
	l.PreferredDuringSchedulingIgnoredDuringExecution = Union(l.PreferredDuringSchedulingIgnoredDuringExecution, u.PreferredDuringSchedulingIgnoredDuringExecution)
}

// intersect pairs every term of one with every term of the other. A node needs to
// match only one term, so appending would let in nodes that lower keeps out.
func intersect(lower, upper *corev1.NodeSelector) {
	var terms []corev1.NodeSelectorTerm
	for _, l := range lower.NodeSelectorTerms {
		for _, u := range upper.NodeSelectorTerms {
			var term corev1.NodeSelectorTerm // matches no node, as does a pair with such a term
			if len(l.MatchExpressions)+len(l.MatchFields) > 0 && len(u.MatchExpressions)+len(u.MatchFields) > 0 {
				term.MatchExpressions = Union(l.MatchExpressions, u.MatchExpressions)
				term.MatchFields = Union(l.MatchFields, u.MatchFields)
			}
			terms = append(terms, term)
		}
	}
	lower.NodeSelectorTerms = terms
}

// PairedSize bounds the bytes of the required node affinity that merging the two would give.
func PairedSize(lower, upper *corev1.Affinity) int64 {
	required := func(a *corev1.Affinity) *corev1.NodeSelector {
		if a == nil || a.NodeAffinity == nil {
			return nil
		}
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	l, u := required(lower), required(upper)
	if l == nil || u == nil {
		return 0
	}
	return int64(l.Size())*int64(len(u.NodeSelectorTerms)) + int64(u.Size())*int64(len(l.NodeSelectorTerms))
}
