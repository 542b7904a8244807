// Package formation converges the children of a Kubernetes object.
//
// An operator is a [Definition]: the kinds that it owns and reads, and one pure
// function from an owner to its [Formation], the resources that the owner should
// have, in ordered groups. The engine derives watches and RBAC from the
// Definition, and does the rest: it applies each group when the one before is
// ready, repairs drift, prunes what is no longer wanted, and keeps the owner's status.
//
//	var Definition = formation.Definition[*Site]{
//		Name: "site",
//		Owns: []client.Object{&corev1.ConfigMap{}, &appsv1.Deployment{}},
//		Build: func(_ context.Context, site *Site, _ formation.View) (*formation.Formation, error) {
//			pages := builders.ConfigMap(site.Name).WithData(site.Spec.Pages)
//			web := builders.Deployment(site.Name).
//				WithContainer(builders.Container("web", site.Spec.Image).WithMount("/srv", pages))
//			return formation.New(pages, web), nil
//		},
//	}
//
// Package operator turns Definitions into a program. A hand-written reconciler
// calls the same engine through [NewEngine].
package formation
