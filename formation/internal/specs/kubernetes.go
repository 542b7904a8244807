package specs

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A knownType is one of Kubernetes' or the SDK's. Their schemas accept much that the API server refuses in
// a pod, so their values come from a table. All are JSON.
type knownType struct {
	// least has only what is required. A # in it tells two items of a list apart.
	least string
	// whole has the values of a type that has no fields.
	whole []string
	// common has the values of the fields that are varied, by their paths. A "[]" leads to a list's first item.
	common map[string][]string
	// refers is set if a value names an object that does not exist.
	refers bool
}

func isKubernetes(t reflect.Type) bool {
	return t != nil && t.Kind() == reflect.Struct && (strings.HasPrefix(t.PkgPath(), "k8s.io/") || strings.HasSuffix(t.PkgPath(), "/formation/builders/config"))
}

const (
	toleration = `{"key": "example.com/spot-#", "operator": "Exists"}`
	preference = `{"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": {"matchExpressions": [{"key": "example.com/fast", "operator": "Exists"}]}}]}}`
	spread     = `{"maxSkew": 1, "topologyKey": "example.com/rack-#", "whenUnsatisfiable": "ScheduleAnyway"}`
	claimSpec  = `{"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}`
)

// podFields has what a pod template and the SDK's settings share, under their prefixes for the pod's metadata, its spec and its containers.
func podFields(metadata, spec, container string) map[string][]string {
	return map[string][]string{
		metadata + "labels":                {`{"example.com/team": "a"}`, `{"example.com/team": "b"}`},
		metadata + "annotations":           {`{"example.com/note": "a"}`, `{"example.com/note": "b"}`},
		spec + "nodeSelector":              {`{"kubernetes.io/os": "linux"}`},
		spec + "tolerations":               {"[" + toleration + "]"},
		spec + "affinity":                  {preference},
		spec + "topologySpreadConstraints": {"[" + spread + "]"},
		spec + "imagePullSecrets":          {`[{"name": "registry"}]`},
		container + "image":                {`"example.com/app:2"`, `"example.com/app"`},
		container + "env":                  {`[{"name": "EXPLORE", "value": "a"}]`, `[{"name": "EXPLORE", "value": "b"}]`},
		container + "resources":            {`{"requests": {"cpu": "1m"}}`, `{"limits": {"memory": "64Gi"}, "requests": {"memory": "1Mi"}}`},
	}
}

func (s Source) known(n node) (_ knownType, ok bool) {
	if !isKubernetes(n.goType) {
		return knownType{}, false
	}
	switch n.goType.Name() {
	case "Duration":
		return knownType{whole: []string{`"1h"`, `"2400h"`, `"1s"`}}, true
	case "EnvVar":
		return knownType{least: `{"name": "EXPLORE_#"}`, common: map[string][]string{
			"name": {`"EXPLORE_A"`, `"EXPLORE_B"`}, "value": {`"a"`, `"b"`},
			"valueFrom": {`{"fieldRef": {"fieldPath": "metadata.name"}}`, `{"fieldRef": {"fieldPath": "spec.nodeName"}}`},
		}}, true
	case "EnvFromSource":
		return knownType{least: `{"configMapRef": {"name": "explore-#", "optional": true}}`}, true
	case "ResourceRequirements":
		return knownType{least: `{}`, common: map[string][]string{"requests": {`{"cpu": "1m"}`, `{"memory": "1Mi"}`}, "limits": {`{"memory": "64Gi"}`, `{"cpu": "32"}`}}}, true
	case "Toleration":
		return knownType{least: toleration, common: map[string][]string{"effect": {`"NoSchedule"`, `"NoExecute"`}}}, true
	case "Affinity":
		return knownType{whole: []string{preference, `{}`}}, true
	case "TopologySpreadConstraint":
		return knownType{least: spread, common: map[string][]string{"maxSkew": {`1`, `2`}}}, true
	case "LabelSelector":
		return knownType{whole: []string{`{"matchLabels": {"example.com/team": "a"}}`, `{"matchLabels": {"example.com/team": "b"}}`}, refers: true}, true
	case "Probe":
		return knownType{least: `{"exec": {"command": ["true"]}}`, common: map[string][]string{"periodSeconds": {`2`, `3`}}}, true
	case "PodSecurityContext", "SecurityContext":
		return knownType{least: `{}`, common: map[string][]string{"runAsUser": {`1000`, `1001`}}}, true
	case "Container":
		return knownType{least: `{"name": "explore-#", "image": "example.com/app:2"}`, common: map[string][]string{"args": {`["a"]`, `["b"]`}}}, true
	case "ContainerPort":
		return knownType{least: `{"name": "explore-#", "containerPort": 900#}`}, true
	case "ServicePort":
		return knownType{least: `{"name": "explore-#", "port": 900#}`}, true
	case "Volume":
		return knownType{least: `{"name": "explore-#", "emptyDir": {}}`}, true
	case "PersistentVolumeClaimSpec":
		return knownType{least: claimSpec, common: map[string][]string{"resources.requests.storage": {`"2Gi"`, `"1Gi"`}}}, true
	case "PersistentVolumeClaim":
		return knownType{least: `{"metadata": {"name": "explore-#"}, "spec": ` + claimSpec + `}`}, true
	case "PodTemplateSpec":
		return knownType{least: `{"spec": {"containers": [{"name": "main", "image": "example.com/app:1"}]}}`, common: podFields("metadata.", "spec.", "spec.containers[].")}, true
	case "ResourceConfig":
		return s.settings(), true
	}
	return knownType{}, false
}

func (s Source) settings() knownType {
	common := podFields("pod.", "pod.", "containers[].")
	common["replicas"] = []string{`1`, `3`, `0`}
	common["containers[].readinessProbe"] = []string{`{"periodSeconds": 2}`, `{"enable": false}`}
	common["storage"] = []string{
		`[{"name": "explore", "type": "create", "size": "1Gi", "mountPath": "/explore"}]`,
		`[{"name": "explore", "type": "create", "size": "2Gi", "mountPath": "/explore"}]`,
		`[{"name": "explore", "source": {"emptyDir": {}}, "mountPath": "/explore"}]`,
	}
	for _, template := range s.ClaimTemplates {
		common["storage"] = append(common["storage"], fmt.Sprintf(`[{"name": %q, "size": "100Gi"}]`, template))
	}
	return knownType{least: `{}`, common: common}
}

func (k knownType) values(n node) (all []value) {
	texts := k.whole
	if k.least != "" && n.sample == nil {
		texts = []string{k.least}
	}
	for _, text := range texts {
		all = append(all, value{parse(strings.ReplaceAll(text, "#", "0")), k.refers})
	}
	return all
}

func (k knownType) fields(n node) (all []Field) {
	for _, path := range slices.Sorted(maps.Keys(k.common)) {
		f := Field{Path: n.path + "." + path, IsKubernetes: true, place: n.place}
		if strings.HasSuffix(n.path, "[]") {
			f.item = n.path
		}
		empty, sample := parse(strings.ReplaceAll(k.least, "#", "0")), n.sample
		for step := range strings.SplitSeq(path, ".") {
			name, isList := strings.CutSuffix(step, "[]")
			fields, _ := sample.(map[string]any)
			f.place, empty, sample = f.place.key(name, empty), map[string]any{}, fields[name]
			if isList { // only settings can lack the item, and there it is for all containers
				f.place, empty, sample = f.place.index(0), map[string]any{"name": "*"}, nil
			}
		}
		for _, text := range k.common[path] {
			value := parse(strings.ReplaceAll(text, "#", "0"))
			if entries, isMap := value.(map[string]any); isMap && strings.HasSuffix(path, "labels") { // a selector may need the sample's
				present, _ := sample.(map[string]any)
				maps.Copy(entries, present)
			}
			f.Edits = append(f.Edits, f.To(value))
		}
		if len(f.Edits) == 1 { // so that there are two values to compare
			f.Edits = append(f.Edits, f.To(nil))
		}
		all = append(all, f)
	}
	return all
}
