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
// Arguments are copied, containers included. Only the builder of another whole
// object is followed instead: a derived Service has the ports that its workload
// has when Create is called, in whichever order the calls were made.
//
// # Layers
//
// Whatever the order of the calls, an object is made in these steps, and a later
// one wins:
//
//  1. the With methods;
//  2. Edit, the way out to the raw object;
//  3. the Add and Set methods, by which generic code overrides any [Workload];
//  4. users' settings from the custom resource, through [Configure].
//
// A nil builder or a zero value is reported like any other mistake where it is an
// argument, and so is a builder that was copied by value. Only a call on a nil
// pointer to an object's builder panics.
//
// Several goroutines may build from a builder or clone it, while none changes it.
package builders
