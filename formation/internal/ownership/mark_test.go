package ownership

import (
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestMarkCountsOnlyOnTheObjectThatItWasMadeFor(t *testing.T) {
	m := mark("ours", "shop/web", "now", Retained)
	p := marked(pod("", ""), m)
	expect.Equal(t, "on its own object", MarkOf(podID, p), m)
	for _, other := range []object.ID{
		object.NewID(podKind, "shop", "copy"),
		object.NewID(podKind, "other", "pod"),
		object.NewID(schema.GroupKind{Group: "example.com", Kind: "Pod"}, "shop", "pod"),
	} {
		expect.Equal(t, "copied to "+other.Ref(), MarkOf(other, p), Mark{})
	}
	p.Annotations[MarkKey] = `{"child":"` + podID.Ref() + `","order":"first"}`
	expect.Equal(t, "damaged", MarkOf(podID, p), Mark{})
}

func TestWhatFinalizeMadeSortsLast(t *testing.T) {
	want := []Mark{{Order: 1}, {Order: 2, Origin: FromApply}, {Order: 3}, {Order: 1, Origin: FromFinalize}, {Order: 2, Origin: FromFinalize}}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, CompareOrder)
	expect.Equal(t, "marks", got, want)
}

func TestGroupsKeepTheirOrdersWhileThoseFit(t *testing.T) {
	for name, c := range map[string]struct{ existing, want []int }{
		"all new":      {[]int{0, 0, 0}, []int{1024, 2048, 3072}},
		"one removed":  {[]int{1024, 3072}, []int{1024, 3072}},
		"new first":    {[]int{0, 1024}, []int{512, 1024}},
		"two inserted": {[]int{1024, 0, 0, 2048}, []int{1024, 1365, 1706, 2048}},
		"a wide gap":   {[]int{1024, 0, 9000}, []int{1024, 2048, 9000}},
		"no room":      {[]int{1, 0, 2, 1024}, []int{1, 2, 513, 1024}},
		"swapped":      {[]int{2048, 1024, 3072}, []int{2048, 2560, 3072}},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, "orders", Orders(c.existing), c.want) })
	}
}

func TestOrdersAlwaysRiseAndThenStay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		existing, limit := make([]int, random.IntN(10)), 1<<random.IntN(14)
		for i := range existing {
			existing[i] = random.IntN(2) * random.IntN(limit)
		}
		got, previous := Orders(existing), 0
		for i, order := range got {
			fitted := existing[i] > previous
			if order <= previous || (fitted && order != existing[i]) {
				t.Fatalf("Orders(%v) = %v, which is wrong at %d", existing, got, i)
			}
			previous = order
		}
		expect.Equal(t, "orders of the next pass", Orders(got), got)
	}
}
