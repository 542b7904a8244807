package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/fault"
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
	if len(crds) == 0 || opts.Namespace != "" || len(opts.Namespaces) > 0 {
		return nil
	}
	api, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	errs := []error{err}
	for _, crd := range crds {
		errs = append(errs, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			return upkeep.Migrate(ctx, mgr.GetConfig(), api, mgr.GetLogger().WithName("migration"), crd, p.checkConversion)
		})))
	}
	return errors.Join(errs...)
}

// checkConversion refuses a CRD that is installed without its conversion settings. The API server would
// serve an old object without its renamed fields, and the controllers would act on what is left.
func (p *program) checkConversion(installed *apiextensionsv1.CustomResourceDefinition) error {
	converted, err := p.api.Converted()
	isOurs := slices.ContainsFunc(converted, func(own *apiextensionsv1.CustomResourceDefinition) bool { return own.Name == installed.Name })
	if isOurs && len(installed.Spec.Versions) > 1 && !convert.UsesWebhook(installed) {
		return fmt.Errorf(`CRD %s is installed without its conversion webhook, so objects would lose fields: apply what "%s manifests" prints`, installed.Name, p.name)
	}
	return err
}

// checkInstalled comes before the controllers start. A replica that converts nothing needs a CRD
// whose CA bundle shows that another one does.
func (s *webhookServer) checkInstalled(ctx context.Context, api client.Reader) error {
	var errs []error
	for _, own := range s.converted {
		var installed apiextensionsv1.CustomResourceDefinition
		if err := api.Get(ctx, client.ObjectKeyFromObject(own), &installed); client.IgnoreNotFound(err) != nil {
			s.log.Error(err, "The conversion settings cannot be checked", "crd", own.Name)
		}
		neverServed := convert.UsesWebhook(&installed) && len(installed.Spec.Conversion.Webhook.ClientConfig.CABundle) == 0
		errs = append(errs, s.program.checkConversion(&installed), fault.If(neverServed && !s.flags.isBehindService(),
			"CRD %s has several versions, and nothing converts them: deploy the operator, or run it against a cluster that can call this machine, such as that of \"formation cluster\"", own.Name))
	}
	return errors.Join(errs...)
}
