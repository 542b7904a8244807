package history

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// allocated matches the paths, by kind, whose values the server or admission makes up.
var allocated = map[string]*regexp.Regexp{
	"Service":   regexp.MustCompile(`^spec\.(clusterIPs?|healthCheckNodePort|ports\[.*\]\.nodePort)$`),
	"Job":       regexp.MustCompile(`^spec\.selector$|controller-uid"?\]?$`),
	"DaemonSet": regexp.MustCompile(`"deprecated\.daemonset\.template\.generation"\]$`),
	"Pod":       regexp.MustCompile(`\[(kube-api-access-\w+|/var/run/secrets/kubernetes\.io/serviceaccount)\]$`),
}

func withoutAllocated(obj *object) *object {
	result := obj.DeepCopy()
	pattern := allocated[obj.GetKind()]
	if isHeadless := leavesOf(obj)["spec.clusterIP"] == `"None"`; pattern == nil || isHeadless {
		return result
	}
	for path, f := range fieldsOf(result) {
		if pattern.MatchString(path) {
			f.remove()
		}
	}
	return result
}

func isEngineAnnotation(path string) bool { return strings.Contains(path, `annotations["formation/`) }

// normalized returns an object without what differs between any two installs.
func normalized(obj *object) *object {
	result := export(obj)
	result.SetNamespace("")
	result.SetFinalizers(obj.GetFinalizers())
	references := obj.GetOwnerReferences()
	for i := range references {
		references[i].UID = ""
	}
	result.SetOwnerReferences(references)

	// The stamp of a Secret must not be guessable, so no two namespaces need agree on it.
	usesSecret := strings.Contains(toJSON(result), "secretKeyRef")
	for path, f := range fieldsOf(result) {
		switch {
		case path == "data."+generatedKey:
			f.set(fmt.Sprintf("(%d characters)", len(fmt.Sprint(f.value))))
		case !isEngineAnnotation(path):
		case f.name == "formation/inputs" && !usesSecret:
		case slices.Contains([]string{"formation/inputs", "formation/owner", "formation/hash"}, f.name):
			f.set("(any)")
		default:
			f.remove() // the engine may keep whatever other records it needs
		}
	}
	return result
}

// A difference is a path at which a child is not as its first install. An absent value is empty.
type difference struct {
	path, got, want string
	// outermost is the path, or the largest part around it that only one of the two objects has.
	outermost string
}

func (d difference) String() string {
	return fmt.Sprintf("%s is %s, and on a first install %s", d.path, cmp.Or(d.got, "absent"), cmp.Or(d.want, "absent"))
}

// differences compares a child with its first install, apart from what the ledger leaves open.
func differences(live, first, wanted *object, l *ledger) (found []difference) {
	live, first = normalized(live), normalized(first)
	got, want, ours := leavesOf(live), leavesOf(first), leavesOf(wanted)
	gotFields, wantFields := fieldsOf(live), fieldsOf(first)
	all := maps.Clone(gotFields)
	maps.Copy(all, wantFields)
	var outermost string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		gotField, inLive := gotFields[path]
		wantField, inFirst := wantFields[path]
		_, isContainer := all[path].value.(map[string]any)
		_, isList := all[path].value.([]any)
		inBoth := inLive && inFirst
		if !inBoth && !isWithin(path, outermost) {
			outermost = path
		}
		switch {
		case inBoth && isList:
			if a, b := sharedOrder(gotField, wantField), sharedOrder(wantField, gotField); a != b {
				found = append(found, difference{path, "in the order " + a, "in the order " + b, path})
			}
		case inBoth && isContainer: // its fields are compared one by one
		case got[path] == want[path]:
		case l.isOpen(path) && ours[path] == "":
		case inBoth:
			found = append(found, difference{path, got[path], want[path], path})
		default:
			found = append(found, difference{path, got[path], want[path], outermost})
		}
	}
	return found
}

// sharedOrder lists the keys of those items of a list that the other has too.
func sharedOrder(list, other field) string {
	keys := func(f field) (keys []string) {
		for i, item := range f.list() {
			keys = append(keys, itemKey(f.name, i, item))
		}
		return keys
	}
	others := keys(other)
	return strings.Join(slices.DeleteFunc(keys(list), func(key string) bool { return !slices.Contains(others, key) }), ", ")
}

// isLargerClaim reports whether the difference is only that a claim has more room than was asked for.
func (d difference) isLargerClaim() bool {
	if d.path != claimSizePath {
		return false
	}
	got, want := resource.MustParse(strings.Trim(d.got, `"`)), resource.MustParse(strings.Trim(d.want, `"`))
	return got.Cmp(want) > 0
}
