package child

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

func TestEachObservationLeadsToOneActionOrVerdict(t *testing.T) {
	type seen = observation
	live, deleting := &corev1.Pod{}, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}
	blocked, fields := health.Failed("Blocked", "a value is lost"), []string{"spec"}
	finished := health.Health{State: status.Ready, Reason: status.ReasonFinished}
	for name, c := range map[string]struct {
		seen     seen
		replaces bool
		// want is an action, with "change" if a gate holds it back, or a verdict's state and reason.
		want, says string
	}{
		"new":                        {seen: seen{recordHash: "b"}, want: "Create change"},
		"deleted by someone":         {seen: seen{recordHash: "a", record: member.Record{Hash: "a"}}, want: "Create"},
		"deleted, and changed since": {seen: seen{recordHash: "b", record: member.Record{Hash: "a"}}, want: "Create change"},
		"changed, but ungated":       {seen: seen{recordHash: "b", record: member.Record{Hash: "a"}, ungated: true}, want: "Create"},
		"missing and blocked":        {seen: seen{blocked: blocked}, want: "Failed Blocked"},
		"completed and gone":         {seen: seen{ifGone: finished}, want: "Ready Finished"},
		"completed and going":        {seen: seen{live: deleting, ifGone: finished}, want: "Ready Finished"},
		"completed and there":        {seen: seen{live: live, ifGone: finished}},
		"going":                      {seen: seen{live: deleting, content: contentOutdated}, want: "Deleting Terminating"},

		"a leftover":              {seen: seen{live: live, relation: ownership.Leftover, mayAdopt: true}, want: "Waiting Terminating"},
		"foreign":                 {seen: seen{live: live, relation: ownership.Foreign, holder: "App db", mayAdopt: true}, want: "Failed NotOwned", says: "belongs to App db"},
		"unowned":                 {seen: seen{live: live, relation: ownership.Unowned}, want: "Failed NotOwned", says: "formation/adopt=owner-uid"},
		"adoptable":               {seen: seen{live: live, relation: ownership.Unowned, mayAdopt: true}, want: "Adopt change"},
		"adoptable and immutable": {seen: seen{live: live, relation: ownership.Unowned, mayAdopt: true, immutable: fields}, replaces: true, want: "Replace change"},
		"returning":               {seen: seen{live: live, relation: ownership.Returning}, want: "Adopt"},
		"returning and changed":   {seen: seen{live: live, relation: ownership.Returning, content: contentOutdated}, want: "Adopt change"},

		"settled":                    {seen: seen{live: live}, replaces: true},
		"changed":                    {seen: seen{live: live, content: contentOutdated, drift: fields, marking: markOutdated}, replaces: true, want: "Update change"},
		"immutable, under Replace":   {seen: seen{live: live, content: contentOutdated, immutable: fields}, replaces: true, want: "Replace change"},
		"immutable, under Apply":     {seen: seen{live: live, content: contentOutdated, immutable: fields}, want: "Update change"},
		"drifted":                    {seen: seen{live: live, drift: fields, marking: markOutdated}, want: "Repair"},
		"without its hash":           {seen: seen{live: live, content: contentTampered}, want: "Repair"},
		"with an old mark":           {seen: seen{live: live, marking: markOutdated}, want: "Mark"},
		"an unsafe mark comes first": {seen: seen{live: live, marking: markUnsafe, content: contentOutdated, frozen: true, blocked: blocked}, want: "Mark"},
		"blocked":                    {seen: seen{live: live, blocked: blocked, immutable: fields}, replaces: true, want: "Failed Blocked"},

		"frozen and changed":       {seen: seen{live: live, frozen: true, content: contentOutdated}, want: "Waiting Frozen", says: "formation/update"},
		"frozen and drifted":       {seen: seen{live: live, frozen: true, content: contentTampered, marking: markOutdated, blocked: blocked}},
		"sealed and changed":       {seen: seen{live: live, sealed: true, content: contentOutdated}},
		"sealed, without its hash": {seen: seen{live: live, sealed: true, content: contentTampered}},
		"sealed, with an old mark": {seen: seen{live: live, sealed: true, content: contentOutdated, marking: markOutdated}, want: "Mark"},
	} {
		t.Run(name, func(t *testing.T) {
			d := decide(&c.seen, c.replaces, "owner-uid")
			got := string(d.action) + " " + string(d.verdict.State) + " " + d.verdict.Reason
			if d.isChange {
				got += " change"
			}
			expect.Equal(t, "decision", strings.Fields(got), strings.Fields(c.want))
			if !strings.Contains(d.verdict.Message, c.says) {
				t.Errorf("the message %q lacks %q", d.verdict.Message, c.says)
			}
		})
	}
}

func TestFollowUpRunsUnlessThereIsAVerdictOrASeal(t *testing.T) {
	follows := func(o observation) bool {
		o.live, o.followUp = &corev1.Pod{}, struct{ followUp }{}
		return decide(&o, false, "").then != nil
	}
	expect.Equal(t, "with no action", follows(observation{}), true)
	expect.Equal(t, "after an action", follows(observation{content: contentOutdated}), true)
	expect.Equal(t, "after a verdict", follows(observation{relation: ownership.Foreign}), false)
	expect.Equal(t, "when sealed", follows(observation{sealed: true}), false)
}
