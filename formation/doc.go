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
// # Where to look
//
// Most operators need only [Definition], [New], [View] and [Policy]. Their resources come
// from the packages builders and resources, their main from package operator, and their
// tests from package formationtest. Beyond that:
//
//   - A [Resource] of your own can have hooks, such as [HealthChecker] and [Update].
//   - A [Set] holds many members of one kind, which a [Strategy] replaces within a budget.
//   - An [Edit] changes an object that is not a child.
//   - An [Index], a [Projection] and [ListShared] keep reads cheap among thousands of objects.
//   - [Definition.Plan] says what a pass would do, and a [Report] what one has done.
//   - A hand-written reconciler calls the same engine through [NewEngine].
//
// # Later releases
//
// In all of the SDK's packages, structs may gain fields, and lists of constants such as
// [Action] may gain values. So name the fields in a literal, and give a switch a default.
// An interface that you can implement gains no method.
package formation
