package small_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/formation-sdk/formation/formation/internal/small"
)

func TestMapAgreesWithAGoMap(t *testing.T) {
	var got small.Map[int, int]
	want, random := map[int]int{}, rand.New(rand.NewPCG(1, 1))
	for step := range 2000 {
		if key := random.IntN(4); random.IntN(2) == 0 {
			got, want[key] = got.With(key, step), step
		} else {
			got = got.Without(key)
			delete(want, key)
		}
		if all := maps.Collect(got.All()); !maps.Equal(all, want) || got.Len() != len(want) {
			t.Fatalf("step %d: got %v of length %d, want %v", step, all, got.Len(), want)
		}
		for key := range 4 {
			wantValue, wantOK := want[key]
			if value, ok := got.Get(key); value != wantValue || ok != wantOK {
				t.Fatalf("step %d: Get(%d) = %d, %t, want %d, %t", step, key, value, ok, wantValue, wantOK)
			}
		}
	}
}
