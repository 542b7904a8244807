package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/formation-sdk/formation/internal/kinds"
)

// These checks are also what keeps users' text from breaking the templates: a name
// that passes has no quote, space or bracket.

const (
	// maxKind is the longest name of a Definition.
	maxKind = 50
	// maxGroup keeps GROUP_PLURAL.yaml within a file name's 255 bytes.
	maxGroup = 255 - len("_.yaml") - validation.DNS1035LabelMaxLength
	// maxOperatorName keeps NAME-operator a DNS label.
	maxOperatorName = validation.DNS1123LabelMaxLength - len("-operator")
)

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// deviceName reports a file name that Windows reserves, and that Go therefore refuses everywhere.
func deviceName(name string) bool {
	return matches(`(?i)^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)`, name)
}

func isVersion(name string) bool { return matches(`^v[1-9]\d{0,3}((alpha|beta)[1-9]\d{0,3})?$`, name) }

func checkKind(kind Kind) error {
	var problem string
	switch {
	case !matches(`^[A-Z][A-Za-z0-9]*$`, kind.Name):
		problem = "must be ASCII letters and digits that start with a capital, such as WebApp"
	case len(kind.Name) > maxKind:
		problem = fmt.Sprintf("has %d characters, and must have at most %d", len(kind.Name), maxKind)
	case kind.Name == "List" || inEveryGroup(kind.Name):
		problem = "is reserved by Kubernetes in every group"
	case deviceName(kind.Name):
		problem = "cannot name a folder, as Windows reserves it"
	case kind.Plural != "" && len(validation.IsDNS1035Label(kind.Plural)) > 0:
		return fmt.Errorf("--plural: %q must be at most 63 lower-case letters, digits and inner dashes, and start with a letter", kind.Plural)
	case kind.Version != "" && !isVersion(kind.Version):
		return fmt.Errorf("--version: %q must be like v1, v2beta1 or v1alpha2", kind.Version)
	default:
		return nil
	}
	return fmt.Errorf("--kind: %q %s", kind.Name, problem)
}

// inEveryGroup reports whether the API machinery has a type by the name of the kind or its list.
func inEveryGroup(kind string) bool {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Group: "example.com", Version: firstVersion})
	for known := range scheme.AllKnownTypes() {
		if known.Kind == kind || known.Kind == kind+"List" {
			return true
		}
	}
	return false
}

func checkGroup(group string) error {
	var problem string
	switch {
	case len(group) > maxGroup:
		problem = fmt.Sprintf("has %d characters, and must have at most %d", len(group), maxGroup)
	case len(validation.IsDNS1123Subdomain(group)) > 0 || !strings.Contains(group, "."):
		problem = "must be a domain in lower case, with at least one dot, such as apps.example.com"
	case matches(`(^|\.)(k8s|kubernetes)\.io$`, group):
		problem = "belongs to the Kubernetes project: use a domain of your own"
	case deviceName(group):
		problem = "cannot start a file's name, as Windows reserves its first part"
	default:
		return nil
	}
	return fmt.Errorf("--group: %q %s", group, problem)
}

func checkModule(module string) error {
	elements := strings.Split(module, "/")
	malformed := func(element string) bool {
		return !matches(`^\w([\w.~-]*[\w~-])?$`, element) || strings.Contains(element, "..") || matches(`^[^.]*~\d+(\.|$)`, element) || deviceName(element)
	}
	var problem string
	switch {
	case slices.ContainsFunc(elements, malformed):
		problem = "is not a Go module path, such as example.com/team/guestbook"
	case matches(`/v[\d.]+$`, module) && !matches(`/v([2-9]|[1-9]\d+)$`, module):
		problem = "ends in a major version, which must be v2 or later"
	case slices.Contains(elements, "vendor") || matches(`^(all|cmd|go|std|tool|toolchain|work|C)$`, module):
		problem = "uses a name that the go command reserves"
	case strings.HasPrefix(module+"/", SDKModule+"/") || matches(`^(k8s\.io/(api|apimachinery|client-go)|sigs\.k8s\.io/controller-runtime)$`, module):
		problem = "belongs to a module that the project depends on"
	default:
		return nil
	}
	return fmt.Errorf("--module: %q %s", module, problem)
}

func regularPlural(group, kind string) string {
	mapping, _ := kinds.NewMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind}, firstVersion) // fails only with no version
	return mapping.Resource.Resource
}

// operatorName makes a DNS label of the module's last element. It drops "-operator",
// which the manifests add again.
func operatorName(module string) string {
	name := regexp.MustCompile(`/v\d+$`).ReplaceAllString(module, "")
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	name = strings.TrimSuffix(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(name, "-"), "-operator")
	name = strings.Trim(name[:min(len(name), maxOperatorName)], "-")
	if name == "" {
		return "manager"
	}
	return name
}
