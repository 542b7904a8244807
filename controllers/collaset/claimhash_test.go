package collaset

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/controllers/internal/history"
)

func TestClaimHashIsOfWhatIsSetAndCannotChangeInPlace(t *testing.T) {
	for text, hashed := range map[string]string{
		`{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`:                  `{"accessModes":["ReadWriteOnce"]}`,
		`{accessModes: [ReadWriteOnce], volumeMode: Filesystem, volumeAttributesClassName: big}`: `{"accessModes":["ReadWriteOnce"]}`,
		`{accessModes: [ReadWriteOnce, ReadOnlyMany]}`:                                           `{"accessModes":["ReadOnlyMany","ReadWriteOnce"]}`,
		`{storageClassName: "", volumeMode: Block}`:                                              `{"storageClassName":"","volumeMode":"Block"}`,
		`{volumeName: a, dataSource: {kind: K, name: b}}`:                                        `{"dataSource":{"kind":"K","name":"b"},"volumeName":"a"}`,
	} {
		var spec corev1.PersistentVolumeClaimSpec
		if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
			t.Fatal(err)
		}
		if got, want := claimHash(spec), history.ShortHash([]byte(hashed)); got != want {
			t.Errorf("%s: got %s, want %s, the hash of %s", text, got, want, hashed)
		}
	}
}
