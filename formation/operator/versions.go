package operator

import (
	"context"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/upkeep"
	"github.com/formation-sdk/formation/internal/convert"
)

// versionedCRDs returns those that have several versions.
func (p *program) versionedCRDs() (versioned []*apiextensionsv1.CustomResourceDefinition) {
	for _, file := range p.api.CRDs {
		if len(file.CRD.Spec.Versions) > 1 {
			versioned = append(versioned, file.CRD)
		}
	}
	return versioned
}

// addMigration has the leader migrate stored objects. That takes all namespaces, so an operator for one leaves it.
func (p *program) addMigration(mgr manager.Manager, opts formation.Options) error {
	crds := p.versionedCRDs()
	if len(crds) == 0 || opts.Namespace != "" {
		return nil
	}
	api, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	errs := []error{err}
	for _, crd := range crds {
		errs = append(errs, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			return upkeep.Migrate(ctx, mgr.GetConfig(), api, mgr.GetLogger().WithName("migration"), crd)
		})))
	}
	return errors.Join(errs...)
}

// checkConversion refuses a CRD that was installed without its conversion settings. The API server would
// serve an old object without its renamed fields, and the controllers would act on what is left.
func (p *program) checkConversion(ctx context.Context, mgr manager.Manager) error {
	converted, err := p.api.Converted()
	errs := []error{err}
	for _, own := range converted {
		var installed apiextensionsv1.CustomResourceDefinition
		switch err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(own), &installed); {
		case client.IgnoreNotFound(err) != nil:
			mgr.GetLogger().Error(err, "The conversion settings cannot be checked", "crd", own.Name)
		case len(installed.Spec.Versions) > 1 && !convert.UsesWebhook(&installed):
			errs = append(errs, fmt.Errorf(`CRD %s is installed without its conversion webhook, so objects would lose fields: apply what "%s manifests" prints`, own.Name, p.name))
		}
	}
	return errors.Join(errs...)
}
