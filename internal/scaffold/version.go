package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"path"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/internal/convert"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/manifest"
)

const storageMarker = "// +kubebuilder:storageversion"

func (p *project) importPath(version string) string { return p.module + "/" + apiDir(version) }

// extendKind is for a kind that the project has. It adds the version, if that is a new one.
func (p *project) extendKind(crd crds.File, kind Kind) (values, error) {
	spec, where := crd.CRD.Spec, path.Join(crdDir, crd.Path)
	v := newValues(p.module, p.group, Kind{Name: kind.Name, Plural: spec.Names.Plural, Version: convert.StorageVersion(crd.CRD)})
	v.IsNew = false
	hasVersion := kind.Version == "" || slices.ContainsFunc(spec.Versions, func(have apiextensionsv1.CustomResourceDefinitionVersion) bool { return have.Name == kind.Version })
	switch {
	case convert.StorageVersion(crd.CRD) == "":
		return v, fmt.Errorf("%s has no storage version: run 'make generate'", where)
	case hasVersion && !kind.Webhook:
		return v, fmt.Errorf("--kind: the project has the kind %s already, in %s: pass a new --version, or --webhook", kind.Name, where)
	case kind.ClusterScoped && spec.Scope != apiextensionsv1.ClusterScoped:
		return v, fmt.Errorf("--cluster-scoped: %s is namespaced, in %s, and a kind's scope cannot change", kind.Name, where)
	case kind.Plural != "" && kind.Plural != v.Plural:
		return v, fmt.Errorf("--plural: %s has the plural %q, in %s, and that cannot change", kind.Name, v.Plural, where)
	case hasVersion:
		return v, nil
	}
	return v, p.addVersion(crd, v, kind.Version)
}

// addVersion copies the stored version. The newer of the two is the hub, so that dropping the older only takes deleting its files.
func (p *project) addVersion(crd crds.File, stored values, version string) error {
	added := stored
	added.Version = version
	hub, spoke := stored, added
	if kubeversion.CompareKubeAwareVersionStrings(version, stored.Version) > 0 {
		hub, spoke = added, stored
	}
	spoke.Hub = hub.Version
	isNewPackage := !slices.Contains(p.versions, version)
	if err := p.addPackage(added); err != nil {
		return err
	}
	if err := p.copyMarkers(stored.Version, version, isNewPackage); err != nil {
		return err
	}
	own, shared, err := p.copyTypes(stored, version)
	if err != nil {
		return err
	}
	if hub == added {
		if err := p.moveUses(stored, version, own, shared); err != nil {
			return err
		}
	}
	if err := cmp.Or(p.markStorage(spoke, false), p.markStorage(hub, true), p.addConversion(hub, spoke, len(crd.CRD.Spec.Versions) > 1)); err != nil {
		return err
	}
	return p.addToCRD(crd, version, hub.Version)
}

// addPackage makes the package of a version, unless there is one, and has the program and its tests register it.
func (p *project) addPackage(v values) error {
	if slices.Contains(p.versions, v.Version) {
		return nil
	}
	p.versions = append(p.versions, v.Version)
	err := p.createPages(v, page{"groupversion_info.go", apiDir(v.Version) + "/groupversion_info.go"})
	unlisted := []string{v.Version}
	if _, hasList := p.find("api/scheme.go"); !hasList {
		for _, version := range p.versions {
			err = cmp.Or(err, p.retarget(p.importPath(version), p.module+"/api", func(*goCode) sets.Set[string] { return sets.New("AddToScheme") }))
		}
		err, unlisted = cmp.Or(err, p.createPages(v, page{"scheme.go", "api/scheme.go"})), p.versions
	}
	for _, v.Version = range unlisted {
		err = cmp.Or(err, p.createPages(v, page{"version.go", apiDir(v.Version) + ".go"}))
	}
	return err
}

// moveUses has the project's code use the kind's new version. What the kind shares with others moves
// only in the files that use none of those.
func (p *project) moveUses(old values, version string, own, shared sets.Set[string]) error {
	from, others := p.importPath(old.Version), sets.New[string]()
	for _, f := range p.crds {
		if kind := f.CRD.Spec.Names.Kind; kind != old.Kind && convert.StorageVersion(f.CRD) == old.Version {
			others.Insert(kind)
		}
	}
	return p.retarget(from, p.importPath(version), func(code *goCode) sets.Set[string] {
		isOnlyAboutKind := code.usesAny(from, own) && !code.usesAny(from, others)
		if others.Len() == 0 || isOnlyAboutKind {
			return own.Union(shared).Insert("GroupVersion")
		}
		if code.usesAny(from, own) && code.usesAny(from, shared) {
			p.notes = append(p.notes, code.path+" uses types that both versions have: check that each is from the right one")
		}
		return own
	})
}

// retarget has every file take some names from another package. It leaves alone the code that is generated.
func (p *project) retarget(fromPath, toPath string, namesFor func(*goCode) sets.Set[string]) error {
	for _, f := range p.files() {
		isTarget := p.module+"/"+path.Dir(f.path) == toPath
		if path.Ext(f.path) != ".go" || isTarget || !bytes.Contains(f.content, []byte(fromPath+`"`)) {
			continue
		}
		code, err := parse(f)
		if err != nil {
			return err
		}
		if !ast.IsGenerated(code.syntax) && code.retarget(fromPath, toPath, namesFor(code)) {
			content, err := code.result()
			if err != nil {
				return err
			}
			p.update(f.path, content)
		}
	}
	return nil
}

// markStorage gives the kind's type the marker, or takes it away.
func (p *project) markStorage(v values, isStorage bool) error {
	sources, err := p.sourcesOf(v)
	if err != nil {
		return err
	}
	f := sources[0].file
	marker := regexp.MustCompile(`(?m)^[ \t]*//\s*\+kubebuilder:storageversion\s*?\n`)
	switch {
	case marker.Match(f.content) == isStorage:
		return nil
	case isStorage:
		declaration := regexp.MustCompile(`(?m)^(type |[ \t]+)` + v.Kind + ` +struct`)
		f.content = declaration.ReplaceAll(f.content, []byte(storageMarker+"\n$0"))
	default:
		f.content = marker.ReplaceAll(f.content, nil)
	}
	code, err := parse(f)
	if err == nil {
		f.content, err = code.result()
	}
	p.update(f.path, f.content)
	return err
}

func (v values) conversionFile() string {
	return apiDir(v.Version) + "/" + v.Singular + "_conversion.go"
}

// addConversion writes the methods of both. If the kind had a hub before, that is one of the two.
func (p *project) addConversion(hub, spoke values, hadHub bool) error {
	files, err := spoke.render(page{"spoke.go", spoke.conversionFile()}, page{"hub.go", spoke.conversionFile()})
	if err != nil {
		return err
	}
	asSpoke, asHub := files[0], files[1]
	present, wasHub := p.find(spoke.conversionFile())
	_, isHub := p.find(hub.conversionFile())
	isAsScaffolded := bytes.Equal(bytes.ReplaceAll(present.content, []byte("\r\n"), []byte("\n")), asHub.content)
	switch {
	case hadHub && !wasHub && !isHub:
		return fmt.Errorf("--version: %s has several versions, but no %s_conversion.go with its method Hub", hub.Kind, hub.Singular)
	case wasHub && !isAsScaffolded:
		return fmt.Errorf("--version: %s would be replaced, and has more than the method Hub: move the rest to another file", present.path)
	case wasHub:
		p.update(asSpoke.path, asSpoke.content)
	default:
		err = p.create(spoke.Kind, asSpoke)
	}
	if !isHub {
		err = cmp.Or(err, p.createPages(hub, page{"hub.go", hub.conversionFile()}))
	}
	pages := []page{{"spoke_test.go", strings.TrimSuffix(spoke.conversionFile(), ".go") + "_test.go"}}
	if shared := (page{"conversion.go", apiDir(spoke.Version) + "/conversion.go"}); indexOf(p.files(), shared.path) < 0 {
		pages = append(pages, shared)
	}
	return cmp.Or(err, p.createPages(spoke, pages...))
}

// addToCRD writes what controller-gen would.
func (p *project) addToCRD(f crds.File, version, storage string) error {
	if slices.ContainsFunc(p.crds, func(other crds.File) bool { return other.Path == f.Path && other.CRD != f.CRD }) {
		return fmt.Errorf("--version: %s has several CRDs: remove it, and run 'make generate'", path.Join(crdDir, f.Path))
	}
	crd := f.CRD.DeepCopy()
	versions := crd.Spec.Versions
	added := versions[slices.IndexFunc(versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })]
	added.Name = version
	versions = append(versions, added)
	slices.SortFunc(versions, func(a, b apiextensionsv1.CustomResourceDefinitionVersion) int { return strings.Compare(a.Name, b.Name) })
	for i := range versions {
		versions[i].Storage = versions[i].Name == storage
	}
	crd.Spec.Versions = versions
	tree, err := manifest.Decode(crd)
	if err != nil {
		return err
	}
	delete(tree, "status")
	content, err := yaml.Marshal(tree)
	p.update(path.Join(crdDir, f.Path), append([]byte("---\n"), content...))
	return err
}
