package main

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
)

const allowNewerFlag = "allow-newer-server"

// The Kubernetes versions that are supported. The newest is that of k8s.io/api.
var oldest, newest = version.MajorMinor(1, 34), version.MajorMinor(1, 37)

// versionGuard keeps a controller from a server whose pod templates it would not copy
// whole: Go types drop the fields that they do not know, and say nothing.
type versionGuard struct {
	formation.Controller
	allowNewer bool
}

func (g versionGuard) SetupWithManager(mgr manager.Manager, opts formation.Options) error {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	info, err := server.ServerVersion()
	if err != nil {
		return fmt.Errorf("asking the API server for its version: %w", err)
	}
	if err := checkVersion(info.GitVersion, g.allowNewer); err != nil {
		return fmt.Errorf("controller %q: %w", g.ControllerName(), err)
	}
	return g.Controller.SetupWithManager(mgr, opts)
}

func checkVersion(gitVersion string, allowNewer bool) error {
	parsed, err := version.ParseGeneric(gitVersion)
	if err != nil {
		return fmt.Errorf("the API server's version: %w", err)
	}
	switch server := version.MajorMinor(parsed.Major(), parsed.Minor()); {
	case server.LessThan(oldest):
		return fmt.Errorf("the API server is %s, and the oldest supported is %s", gitVersion, oldest)
	case server.GreaterThan(newest) && !allowNewer:
		return fmt.Errorf("the API server is %s, and pods would lose the fields that came after %s: upgrade this program, or pass --%s", gitVersion, newest, allowNewerFlag)
	}
	return nil
}
