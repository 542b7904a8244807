package formation_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestOwnerThatNeverMatchesItsLiveReadIsReadLessAndLessOften(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	reads := make(chan time.Time, 1000)
	r.startBehind(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method != http.MethodGet || !strings.HasSuffix(req.URL.Path, "/widgets/w") {
			return false
		}
		select {
		case reads <- time.Now():
		default:
		}
		other := r.widget() // with no version, so that the cache neither takes it nor lists again
		other.APIVersion, other.Kind = "test.formation-sdk.io/v1", "Widget"
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(other) == nil
	})
	r.want(res(configMap("a")))
	first := receive(r, reads)
	for range 10 {
		receive(r, reads)
	}
	if took := receive(r, reads).Sub(first); took < 3*time.Second {
		t.Errorf("the owner was read 12 times in %s", took)
	}
}
