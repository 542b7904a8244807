package input_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/formation-sdk/formation/internal/input"
)

func FuzzFileIsRefusedByNameOrSurvivesBeingWritten(f *testing.F) {
	for _, seed := range []string{
		"apiVersion: v1\nkind: A\nmetadata: &m {name: a}\nspec: {<<: *m, n: 0x10, f: 1e3, t: 2030-01-01}\n---\n",
		`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"A","n":1.0}]}`,
		"{apiVersion: v1, kind: A, a: !!binary aGk=, b: !!int '1', c: \"\\x41\\u00e9\", d: [~, on, -.5, 0o7], 1: !!str 2}",
		"apiVersion: v1\nkind: AList\nitems:\n- apiVersion: v1\n  kind: A\n  a: |+\n    b\n  c: >-\n    d\n...\n",
		"\xff\xfek\x00:\x00", "a: &a [*a]", "? [a]\n: b",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, err := input.Read("in.yaml", bytes.NewReader(data))
		if err != nil && !strings.Contains(err.Error(), "in.yaml") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		for _, d := range documents {
			written, err := d.Object.DeepCopy().MarshalJSON()
			if err != nil {
				t.Fatal(err)
			}
			again, err := input.Read("again.json", bytes.NewReader(written))
			if err != nil || len(again) != 1 {
				t.Fatalf("%s gives %d objects: %v", written, len(again), err)
			}
			if diff := cmp.Diff(d.Object, again[0].Object); diff != "" {
				t.Errorf("(-read +read again):\n%s", diff)
			}
		}
	})
}
