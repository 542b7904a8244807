package status_test

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/formation-sdk/formation/status"
)

// A client reads what an owner is waiting for.
func Example() {
	var app struct {
		status.FormationStatus `json:",inline"`
		URL                    string `json:"url"`
	}
	err := json.Unmarshal([]byte(`{
		"url": "https://shop.example.com",
		"conditions": [{"type": "Ready", "status": "False"}],
		"resources": [
			{"type": "configmap", "name": "shop", "state": "Ready"},
			{"type": "job", "name": "migrate", "state": "Waiting", "reason": "JobRunning"}
		]}`), &app)
	if err != nil {
		fmt.Println(err)
	}

	fmt.Println("ready:", meta.IsStatusConditionTrue(app.Conditions, status.ConditionReady))
	for _, child := range app.Resources {
		if child.State != status.Ready {
			fmt.Printf("%s/%s: %s\n", child.Type, child.Name, child.Reason)
		}
	}
	// Output:
	// ready: false
	// job/migrate: JobRunning
}
