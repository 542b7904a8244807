package managed_test

import (
	"cmp"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/manifest"
)

func TestSurveyRemovesWhatDisplacesOursAndKeepsTheRest(t *testing.T) {
	const (
		tcp53 = `"k:{\"port\":53,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}`
		udp53 = `"k:{\"port\":53,\"protocol\":\"UDP\"}":{".":{},"f:port":{},"f:protocol":{}}`
		udp54 = `"k:{\"port\":54,\"protocol\":\"UDP\"}":{".":{},"f:port":{},"f:protocol":{}}`
		itemA = `"k:{\"name\":\"a\"}":{".":{},"f:name":{}}`
		itemB = `"k:{\"name\":\"b\"}":{".":{},"f:name":{}}`
	)
	// Each document is the content of a spec. Applied is the same as want unless it is given.
	for name, c := range map[string]struct {
		applied, want, live, ours, theirs string
		merged                            string
		leftovers, rivals                 []string
	}{
		"an addition stays": {
			want: `"a":1`, live: `"a":1,"b":2`, ours: `"f:a":{}`, theirs: `"f:b":{}`, merged: `"a":1,"b":2`,
		},
		"an apply removes what only we hold": {
			applied: `"a":1,"b":2`, want: `"a":1`, live: `"a":1,"b":2`, ours: `"f:a":{},"f:b":{}`, merged: `"a":1`,
		},
		"a dropped field that someone has changed is left over": {
			applied: `"a":1,"b":2`, want: `"a":1`, live: `"a":1,"b":3`, ours: `"f:a":{}`, theirs: `"f:b":{}`, merged: `"a":1`,
			leftovers: []string{"spec.b"},
		},
		"an empty map that a restore holds is left over": {
			applied: `"old":{}`, want: `"new":{}`, live: `"old":{}`, theirs: `"f:old":{}`, merged: `"new":{}`, leftovers: []string{"spec.old"},
		},
		"a field beside a lost one may exclude it": {
			want: `"a":1`, live: `"b":2,"empty":{}`, theirs: `"f:b":{},"f:empty":{}`, merged: `"a":1,"b":2,"empty":{}`,
			rivals: []string{"spec.b", "spec.empty"},
		},
		"an item with another key has displaced ours": {
			want: `"l":[{"name":"a"}]`, live: `"l":[{"name":"b"}]`, theirs: `"f:l":{` + itemB + `}`, merged: `"l":[{"name":"a"}]`,
			leftovers: []string{"spec.l[name=b]"}, rivals: []string{"spec.l[name=b]"},
		},
		"an item beside ours stays": {
			want: `"l":[{"name":"a"}]`, live: `"l":[{"name":"b"},{"name":"a"}]`, ours: `"f:l":{` + itemA + `}`, theirs: `"f:l":{` + itemB + `}`,
			merged: `"l":[{"name":"b"},{"name":"a"}]`,
		},
		"an item that shares a part of its key with ours stays": {
			want: `"l":[{"port":53}]`, live: `"l":[{"port":53,"protocol":"TCP"},{"port":53,"protocol":"UDP"}]`,
			ours: `"f:l":{` + tcp53 + `}`, theirs: `"f:l":{` + udp53 + `}`, merged: `"l":[{"port":53,"protocol":"TCP"},{"port":53,"protocol":"UDP"}]`,
		},
		"a dropped item is known although its key was defaulted": {
			applied: `"l":[{"port":53},{"port":54,"protocol":"UDP"}]`, want: `"l":[{"port":54,"protocol":"UDP"}]`,
			live: `"l":[{"port":53,"protocol":"TCP"},{"port":54,"protocol":"UDP"}]`, theirs: `"f:l":{` + tcp53 + `,` + udp54 + `}`,
			merged: `"l":[{"port":54,"protocol":"UDP"}]`, leftovers: []string{"spec.l[port=53]"},
		},
		"a dropped item is known by its name after an edit to its key": {
			applied: `"l":[{"name":"dns","port":53}]`, want: `"a":1`, live: `"a":1,"l":[{"name":"dns","port":54,"protocol":"UDP"}]`,
			ours: `"f:a":{}`, theirs: `"f:l":{` + udp54 + `}`, merged: `"a":1`, leftovers: []string{"spec.l[port=54]"},
		},
		"a set loses our dropped value and keeps another's": {
			applied: `"s":["a","b"]`, want: `"s":["a"]`, live: `"s":["a","b","c"]`, theirs: `"f:s":{"v:\"a\"":{},"v:\"b\"":{},"v:\"c\"":{}}`,
			merged: `"s":["a","c"]`, leftovers: []string{"spec.s"},
		},
		"a value that has displaced ours leaves a set": {
			want: `"s":["a","b"]`, live: `"s":["edited","b"]`, ours: `"f:s":{"v:\"b\"":{}}`, theirs: `"f:s":{"v:\"edited\"":{}}`,
			merged: `"s":["a","b"]`, leftovers: []string{"spec.s"},
		},
		"a filled placeholder stays": {
			want: `"ca":""`, live: `"ca":"filled"`, theirs: `"f:ca":{}`, merged: `"ca":"filled"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := func(content string) manifest.Object { return decode(t, `{"spec":{`+content+`}}`) }
			subject := managed.Subject{
				Manager: "us", Live: spec(c.live), Want: spec(c.want),
				Applied: managed.ParseLastApplied(managed.NewLastApplied(spec(cmp.Or(c.applied, c.want))).String()),
			}
			for manager, fields := range map[string]string{"us": c.ours, "them": c.theirs} {
				if fields != "" {
					subject.Entries = append(subject.Entries, metav1.ManagedFieldsEntry{
						Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{` + fields + `}}`),
					})
				}
			}
			survey, err := subject.Survey()
			expect.NoError(t, err)
			var leftovers, rivals []string
			for _, change := range survey.Leftovers {
				leftovers = append(leftovers, change.Path.String())
			}
			for _, path := range survey.Rivals {
				rivals = append(rivals, path.String())
			}
			expect.Equal(t, "merged", survey.Merged["spec"], spec(c.merged)["spec"])
			expect.Equal(t, "leftovers", leftovers, c.leftovers)
			expect.Equal(t, "rivals", rivals, c.rivals)
		})
	}
}

// The record is stored in clusters, so its digests may not change.
func TestLastAppliedKeepsItsFormat(t *testing.T) {
	text := managed.NewLastApplied(decode(t, `{"spec":{"ports":[{"name":"http","port":80}],"args":["a"]}}`)).String()
	expect.Equal(t, "the annotation", text, "BHTuM/ZhFwrk4ezKJqjaS/tgOgBHkgABVVbNPQABk3xwGirfslIZliTm5rxxjw5Q")
	expect.Equal(t, "a spoilt one", managed.ParseLastApplied(text[1:]), nil)
}
