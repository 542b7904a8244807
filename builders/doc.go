// Package builders describes Kubernetes objects in less than their YAML, and
// derives what YAML repeats: selectors, labels, volumes, Services and the settings
// of the restricted Pod Security Standard.
//
//	settings := builders.ConfigMap(app.Name + "-config").WithData(app.Spec.Config)
//	web := builders.Deployment(app.Name + "-web").
//		WithContainer(builders.Container("web", app.Spec.Image).
//			WithPort("http", 8080).
//			WithMount("/etc/app", settings))
//
//	return formation.New().Group("serve", settings, web, web.Service()), nil
//
// Every builder of a whole object is a [formation.Resource]. No method returns an
// error: mistakes are collected, and come out of Create together.
//
// # Chains
//
// A With method changes its builder, and returns it. In the signatures of the
// methods that builders share, Self stands for the builder's own type, and Object
// for the type that it builds.
//
// Arguments are copied, containers included, so changing one afterwards has no effect.
// The exception is the builder of another whole object, which is read when Create is
// called. So a derived Service also has the ports of containers that were added later.
//
// # Layers
//
// Whatever the order of the calls, an object is made in these steps, and a later
// one wins:
//
//  1. the With methods;
//  2. Edit, which changes the Kubernetes object directly;
//  3. the Add and Set methods, by which generic code overrides any [Workload];
//  4. users' settings from the custom resource, through [Configure].
//
// # Mistakes
//
// Where a comment calls something a mistake, Create returns an error for it, and the
// engine reports that error in the owner's Stalled condition before it writes a child.
// A nil argument, a zero-valued builder and a builder that was copied by value are
// mistakes. Calling a method on a nil pointer to the builder of a whole object panics.
//
// # Concurrency
//
// Several goroutines may call a builder's Create and Clone at once, as long as no
// goroutine changes the builder.
package builders
